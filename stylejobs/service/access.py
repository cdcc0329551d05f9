"""Who may call the service: this machine, or whoever has the token."""

import hashlib
import hmac
import ipaddress
import os

from starlette.requests import Request

from stylejobs.errors import InputError

TOKEN_VARIABLE = "STYLEJOBS_TOKEN"
_SHORTEST_TOKEN = 16
_MAKE_ONE = f"Set {TOKEN_VARIABLE} to a long random string, such as `openssl rand -hex 32` prints."


def token_digest(host: str = "127.0.0.1") -> str | None:
    """A hash of the environment's token, which Ray can store and show without giving it away."""
    if not (token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        if not is_loopback(host):
            raise InputError(f"Other machines can reach {host}, so it needs a token. {_MAKE_ONE}")
        return None
    if len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable()):
        raise InputError(f"The token needs {_SHORTEST_TOKEN} ASCII characters or more. {_MAKE_ONE}")
    return _digest(token)


def has_token(request: Request, digest: str) -> bool:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(_digest(token.strip()), digest)


def is_local(request: Request) -> bool:
    """Whether the call came in on loopback, and asked for it by name.

    Ray Serve's own configuration picks the address to listen on, so every call is checked. A web
    page can point its own name at 127.0.0.1, but then that name stands in the Host header.
    """
    address, _ = request.scope.get("server") or ("", 0)
    host = request.headers.get("host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return is_loopback(address) and is_loopback(name)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
