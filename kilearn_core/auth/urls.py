from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from kilearn_core.auth import sso, views
from kilearn_core.auth.links import Purpose

urlpatterns = [
    path("login/", LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("sso/", sso.start, name="sso_start"),
    path("sso/callback/", sso.finish, name="sso_finish"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("language/", views.choose_language, name="set_language"),
    path("password/", views.change_own_password, name="change_password"),
    path("setup/<token>/", views.choose_password, {"purpose": Purpose.SETUP}, "link_setup"),
    path("invite/<token>/", views.choose_password, {"purpose": Purpose.PASSWORD}, "link_password"),
    path("enter/<token>/", views.sign_in_by_link, name="link_sign_in"),
]
