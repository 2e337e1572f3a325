from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from accounts.views import ChangePassword

sign_in = LoginView.as_view(
    template_name="form.html", extra_context={"title": "Sign in", "button": "Sign in"}
)

urlpatterns = [
    path("login/", sign_in, name="login"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", ChangePassword.as_view(), name="password"),
    # These two come before the admin's own, so that there is one way to sign in and one to change a password.
    path("admin/login/", sign_in),
    path("admin/password_change/", ChangePassword.as_view()),
    path("admin/", admin.site.urls),
]
