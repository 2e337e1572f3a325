from django.contrib import admin
from django.urls import path

from accounts import views
from accounts.sso import views as sso

urlpatterns = [
    path("login/", views.SignIn.as_view(), name="login"),
    path("login/sso/", sso.start, name="sso"),
    path("login/sso/callback/", sso.callback, name="sso_callback"),
    path("login/sso/first/", sso.first_time, name="sso_first_time"),
    path("logout/", views.SignOut.as_view(), name="logout"),
    path("password/", views.ChangePassword.as_view(), name="password"),
    path("account/", views.account, name="account"),
    path("account/tokens/<int:number>/revoke/", views.revoke_token, name="revoke_token"),
    # These come before the admin's own, so that there is one way to do each, with one limit and one record.
    path("admin/login/", views.SignIn.as_view()),
    path("admin/logout/", views.SignOut.as_view()),
    path("admin/password_change/", views.ChangePassword.as_view()),
    path("admin/", admin.site.urls),
]
