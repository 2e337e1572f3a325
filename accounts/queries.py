from django.db.models import QuerySet
from django.http import HttpRequest
from rest_framework.request import Request

from accounts.models import User
from core.errors import NotFound, listing
from core.text import quote, storable


def signed_in(request: HttpRequest | Request) -> User:
    """The person behind a request that has passed sign-in."""
    assert isinstance(request.user, User)
    return request.user


def people() -> QuerySet[User]:
    return User.objects.filter(is_system=False)


def user_named(name: str) -> User:
    """For the command line, where the operator may know every name."""
    if user := people().filter(username__iexact=storable(name)).first():
        return user
    names = people().order_by("username").values_list("username", flat=True)
    raise NotFound(f"There is no user {quote(name)}. Users: {listing(names)}.")
