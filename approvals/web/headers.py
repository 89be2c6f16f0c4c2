"""Security headers, for pages and the API alike."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase

Handler = Callable[[HttpRequest], HttpResponseBase]

_HEADERS = {
    # Text from agents fills these pages. Should any of it ever be taken for markup, it can load and run nothing.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def secure(response: HttpResponseBase) -> HttpResponseBase:
    """The response, with each header that it does not set itself."""
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def security_headers(get_response: Handler) -> Handler:
    """The same, as middleware."""
    return lambda request: secure(get_response(request))


def behind_tls(get_response: Handler) -> Handler:
    """A proxy that does not say which scheme it was asked by is taken for a TLS one. A redirect would be a loop."""

    def assume_https(request: HttpRequest) -> HttpResponseBase:
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return assume_https
