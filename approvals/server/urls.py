"""Every address but the socket's, which is in `asgi.py`."""

from allauth.account import views as account
from django.conf import settings
from django.urls import path, re_path
from django.views.generic import RedirectView

from approvals.api import health
from approvals.api.root import api
from approvals.slack import endpoint
from approvals.web import administration, auditlog, mcp_servers, notices, rules, signin, slack, views

urlpatterns = [
    path("", views.inbox, name="inbox"),
    path("interruptions/<uuid:interruption_id>", views.inbox, name="interruption"),
    path("standing", views.standing_approvals, name="standing"),
    path("chat", views.chat, name="chat"),
    path("inspector", views.inspector, name="inspector"),
    path("inspector/thread", views.thread, name="thread"),
    path("overview", views.overview, name="overview"),
    path("settings/accounts", administration.account_list, name="accounts"),
    path("settings/accounts/<int:number>", administration.account_page, name="account"),
    path("settings/groups", administration.group_list, name="groups"),
    path("settings/rules", rules.page, name="rules"),
    path("settings/rules/<int:version>", rules.page, name="rules"),
    path("settings/notices", notices.page, name="notices"),
    path("settings/notices/<int:number>", notices.act, name="destination"),
    path("settings/mcp", mcp_servers.page, name="mcp_servers"),
    path("audit", auditlog.page, name="audit"),
    path("slack", slack.own_link, name="slack"),
    path("slack/link/<slug:token>", slack.confirm),
    path("slack/interactions", endpoint.interactions),
    path("accounts/login/", account.LoginView.as_view(), name="account_login"),
    path("accounts/logout/", account.LogoutView.as_view(), name="account_logout"),
    path("accounts/inactive/", account.AccountInactiveView.as_view(), name="account_inactive"),
    path("accounts/password/", signin.change_password, name="account_change_password"),
    path("favicon.ico", RedirectView.as_view(url="/static/approvals/icon.svg")),
    path("healthz", health.healthz),
    path("readyz", health.readyz),
    path("metrics", health.figures),
    path("api/v1/", api.urls),
]

if settings.SAYSO.oidc_url:
    from approvals.web import sso

    # allauth looks these up by name, and with the provider's id.
    urlpatterns += [
        re_path(r"^accounts/oidc/(?P<provider_id>sso)/login/$", sso.begin, name="openid_connect_login"),
        re_path(r"^accounts/oidc/(?P<provider_id>sso)/login/callback/$", sso.finish, name="openid_connect_callback"),
    ]
