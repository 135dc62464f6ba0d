"""Fetching an http(s) address that the user gave."""

import base64
import http.client
import io
import ssl
import string
import time
import urllib.request
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urlsplit

from bateia.core import progress
from bateia.core.errors import InputError

MOST_BYTES = 256 << 20
SILENT_SECONDS = 30.0
TOTAL_SECONDS = 600.0
_MENDED_BY = "Save it as a file, and give that instead."


def download(address: str, name: str) -> io.BytesIO:
    """The whole body. `name` stands for the address in messages."""
    progress.update(f"Fetching {name}")
    deadline = time.monotonic() + TOTAL_SECONDS
    try:
        with urllib.request.build_opener(_Redirects).open(_request(address), timeout=SILENT_SECONDS) as response:
            return _body(response, name, deadline)
    except InputError:
        raise
    except HTTPError as error:
        error.close()
        answer = f"{error.code} {http.client.responses.get(error.code, '')}".strip()
        raise InputError(f"Cannot fetch {name}: the server answered {answer}. {_MENDED_BY}") from None
    except (ValueError, http.client.InvalidURL):  # Their messages would repeat the address with its secrets.
        raise InputError(f"Cannot fetch {name}: the address is not well formed.") from None
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        if isinstance(cause, ssl.SSLCertVerificationError):
            raise InputError(
                f"Cannot fetch {name}: its certificate cannot be trusted ({cause.verify_message}). "
                "SSL_CERT_FILE can name your own authority's."
            ) from error
        reason = f"no answer for {SILENT_SECONDS:g} seconds" if isinstance(cause, TimeoutError) else repr(cause)
        raise InputError(f"Cannot fetch {name}: {getattr(cause, 'strerror', None) or reason}.") from error


def _request(address: str) -> urllib.request.Request:
    parts = urlsplit(address)
    login, _, host = parts.netloc.rpartition("@")
    path, query = (quote(part, safe=string.punctuation) for part in (parts.path, parts.query))
    address = parts._replace(netloc=host, path=path, query=query).geturl()
    request = urllib.request.Request(address, headers={"User-Agent": "bateia"})
    if login:
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(unquote(login).encode()).decode()}")
    return request


class _Redirects(urllib.request.HTTPRedirectHandler):
    """Follows a redirect to https, or from http to http."""

    def redirect_request(self, request: Any, body: Any, code: int, message: str, headers: Any, address: str) -> Any:
        body.close()  # urllib would read it to its end, however long.
        if (scheme := urlsplit(address).scheme) not in ("https", request.type):
            raise OSError(0, f"it redirects from {request.type} to {scheme}, which is not followed")
        return super().redirect_request(request, body, code, message, headers, address)


def _body(response: http.client.HTTPResponse, name: str, deadline: float) -> io.BytesIO:
    body, promised = io.BytesIO(), response.length or 0
    while max(promised, body.tell()) <= MOST_BYTES and (piece := response.read1(1 << 20)):
        body.write(piece)
        progress.update(f"Fetching {name}", body.tell(), promised)
        if time.monotonic() > deadline:
            raise InputError(f"Fetching {name} took over {TOTAL_SECONDS:g} seconds, the limit. {_MENDED_BY}")
    if max(promised, body.tell()) > MOST_BYTES:
        raise InputError(f"{name} is over {MOST_BYTES >> 20:,} MiB, the limit for an address. {_MENDED_BY}")
    if body.tell() < promised:
        raise InputError(f"Cannot fetch {name}: it broke off after {body.tell():,} of {promised:,} bytes.")
    body.seek(0)
    return body
