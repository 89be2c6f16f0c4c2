"""Every address but the socket's, which is in `asgi.py`."""

from allauth.account import views as account
from django.urls import path
from django.views.generic import RedirectView

from approvals.api.health import healthz
from approvals.api.root import api
from approvals.web import administration, views

urlpatterns = [
    path("", views.inbox, name="inbox"),
    path("interruptions/<uuid:interruption_id>", views.inbox, name="interruption"),
    path("chat", views.chat, name="chat"),
    path("inspector", views.inspector, name="inspector"),
    path("inspector/thread", views.thread, name="thread"),
    path("overview", views.overview, name="overview"),
    path("settings/accounts", administration.account_list, name="accounts"),
    path("settings/accounts/<int:number>", administration.account_page, name="account"),
    path("settings/groups", administration.group_list, name="groups"),
    path("accounts/login/", account.LoginView.as_view(), name="account_login"),
    path("accounts/logout/", account.LogoutView.as_view(), name="account_logout"),
    path("accounts/inactive/", account.AccountInactiveView.as_view(), name="account_inactive"),
    path("accounts/password/", account.PasswordChangeView.as_view(), name="account_change_password"),
    path("favicon.ico", RedirectView.as_view(url="/static/approvals/icon.svg")),
    path("healthz", healthz),
    path("api/v1/", api.urls),
]
