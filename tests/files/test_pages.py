import gzip
import io
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import polars as pl
import pytest

from bateia import InputError, files
from bateia.files import download, webpage

HEAD = "<tr><th>Rk<th>Player<th>Gls<th>Gls"
PAGE = f"""<!DOCTYPE html><html lang="en"><body>
<table id="menu"><tr><td>Home<td>About</table>
<table id="stats"><caption>Player totals</caption>
<thead><tr><th colspan="2"><th>Season<th>Per 90{HEAD}</thead>
<tbody>
<tr><th>1<td><a href="/x">João</a>&nbsp;Félix<sup><a href="#n">1</a></sup><td><span hidden>0007</span>7<td>.45
<tr class="thead"><th colspan="2"><th>Season<th>Per 90{HEAD}
<tr><td colspan="100">Reserves
<tr><th>2<td>Ann<br>Lee<script>x = 1</script><td colspan="2">Did not play
<tr><th>3<td>Bo &amp; Co<td rowspan="2">2<td>1.25
<tr><th>4<td>Cy<td>—
</tbody><tfoot><tr><td><td>Squad<td>11<td>1.7</tfoot></table>
<!-- <table id="pay"><tr><td>name<td>pay<tr><td>Ann<td>$1,200,000<tr><td>Bo<td>$950,500</table> -->
</body></html>"""
ROWS = [
    ("1", "João Félix", "7", ".45"),
    ("2", "Ann Lee", None, None),
    ("3", "Bo & Co", "2", "1.25"),
    ("4", "Cy", "2", "—"),
]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_largest_table_of_a_sports_page(save, encoding):
    table = files.read_table(save(PAGE.encode(encoding)))
    assert (table.frame.columns, table.frame.rows()) == (["Rk", "Player", "Season Gls", "Per 90 Gls"], ROWS)
    assert files.numbers(table, "Per 90 Gls").to_list() == [0.45, None, 1.25, None]
    notes = " ".join(table.origin.notes)
    assert all(part in notes for part in ("table 2 ('stats') of 3", "3 heading rows", "1 footer row", "Did not play"))


def test_a_table_is_chosen_by_position_id_or_caption(save):
    assert files.read_table(save(PAGE), sheet="player totals").frame.rows() == ROWS
    for sheet in ("pay", 3):
        assert files.numbers(files.read_table(save(PAGE), sheet=sheet), "pay").to_list() == [1_200_000, 950_500]
    with pytest.raises(InputError, match=r"no table 'x' for --sheet. It has 3.*'stats'"):
        files.read_table(save(PAGE), sheet="x")


def test_what_pandas_writes_is_read_back(save):
    import pandas as pd

    frame = pd.DataFrame({"name": ["<b>", "é"], "x": [1.234, 2.5]})
    table = files.read_table(save(frame.to_html(index=False)))
    assert (table.text("name").to_list(), files.numbers(table, "x").to_list()) == (["<b>", "é"], [1.234, 2.5])


def test_a_point_may_group_thousands_in_a_page_that_is_not_english(save):
    page = '<html lang="pt-BR"><table><tr><th>jogo<th>público<tr><td>a<td>12.345<tr><td>b<td>870</table>'
    with pytest.raises(InputError, match="--decimal"):
        files.numbers(files.read_table(save(page)), "público")
    assert files.numbers(files.read_table(save(page), decimal="comma"), "público").to_list() == [12345, 870]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ("<html><body><p>Sign in</body></html>", "HTML without a table"),
        (PAGE[: PAGE.index("Reserves")], "cut short"),
        ("<table><tr><th>a<th>b</table>", "no rows of data"),
        ("<table><tr><td>a" + "<td colspan=1000 rowspan=0>x" * 50 + "<tr><td>1" * 200 + "</table>", "5,000,000 cells"),
        ("<html>" + "<div>" * 5000 + "<table><tr><td>1</table>", "cannot be read"),
    ],
    ids=range(5),
)
def test_bad_pages(save, monkeypatch, page, message):
    monkeypatch.setattr(webpage, "MOST_CELLS", 100_000)
    with pytest.raises(InputError, match=message.replace("5,000,000", "100,000")):
        files.read_table(save(page))


def parquet():
    content = io.BytesIO()
    pl.DataFrame({"a": ["1"], "b": ["2"]}).write_parquet(content)
    return content.getvalue()


class Site(BaseHTTPRequestHandler):
    logins: list

    def do_GET(self):
        path = self.path.split("?")[0]
        self.logins.append(self.headers["Authorization"])
        port = self.server.server_port
        bodies = {"/page": PAGE.encode(), "/s%C3%A3o%20paulo.gz": gzip.compress(b"a,b\n1,2\n"), "/p": parquet()}
        moves = {"/moved": "/p", "/loop": "/loop", "/ftp": f"ftp://127.0.0.1:{port}/p"}
        moves |= {"/plain": f"http://127.0.0.1:{port}/p", "/to": self.path.partition("?")[2]}
        if path in bodies:
            self.answer(200, bodies[path], {"Content-Length": len(bodies[path])})
        elif path in moves:
            self.answer(302, b"", {"Location": moves[path]})
        elif path in ("/cut", "/huge"):
            self.answer(200, b"a,b\n1,2\n", {"Content-Length": 100 if path == "/cut" else 10**12})
        elif path == "/silent":
            self.rfile.read(1)
        elif path in ("/endless", "/dribble"):
            self.answer(200, b"a,b\n", {})
            try:
                while True:
                    self.wfile.write(b"1,2\n" * (10_000 if path == "/endless" else 1))
                    time.sleep(0.001)
            except OSError:
                pass
        else:
            self.answer(404, b"<html>", {})

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def served(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"{'https' if context else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(Site, "logins", [], raising=False)
    with served() as address:
        yield address


@pytest.fixture
def secure_site(site, tmp_path, monkeypatch):
    """Serves https under a new certificate for the given address, which the client may be told to trust."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")

    def secure_site(holder="127.0.0.1", is_trusted=True):
        line = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out own"
        )
        subprocess.run([*line.split(), "-addext", f"subjectAltName=IP:{holder}"], cwd=tmp_path, check=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "own", tmp_path / "key")
        if is_trusted:
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own"))
        return served(context)

    return secure_site


def test_https_is_read_and_never_left_for_http(site, secure_site):
    with secure_site() as secure:
        for address in (f"{secure}/moved", f"{site}/to?{secure}/p"):
            assert files.read_table(address).frame.rows() == [("1", "2")]
        for path, message in ("plain", "from https to http"), ("cut", "Cannot fetch"):
            with pytest.raises(InputError, match=message):
                files.read_table(f"{secure}/{path}")


@pytest.mark.parametrize("certificate", [{"is_trusted": False}, {"holder": "127.0.0.2"}])
def test_a_false_certificate_is_refused_before_the_password_is_sent(secure_site, certificate):
    with secure_site(**certificate) as secure, pytest.raises(InputError, match="its certificate cannot be trusted"):
        files.read_table(secure.replace("//", "//ann:s3cret@") + "/p")
    assert not Site.logins


def test_addresses_are_read_like_files(site):
    assert files.read_table(f"{site}/page").frame.rows() == ROWS
    for path in ("são paulo.gz", "p", "moved"):
        assert files.read_table(f"{site}/{path}").frame.rows() == [("1", "2")]


def test_secrets_stay_out_of_reports_and_redirects(site, bateia, tmp_path):
    address = site.replace("//", "//ann:s3cret@")
    done = bateia("table", "profile", f"{address}/moved?key=s3cret", "--out", "out")
    assert (done.status, Site.logins) == (0, ["Basic YW5uOnMzY3JldA==", None])
    failed = bateia("table", "profile", f"{address}/absent?key=s3cret")
    saved = "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())
    assert "404 Not Found" in failed.err
    assert "s3cret" not in done.err + failed.err + saved


@pytest.mark.parametrize(
    ("path", "limits", "message"),
    [
        ("cut", {}, "broke off after 8 of 100 bytes"),
        ("huge", {}, "over 256 MiB"),
        ("endless", {"MOST_BYTES": 1 << 20}, "over 1 MiB"),
        ("dribble", {"TOTAL_SECONDS": 0.05}, "took over 0.05 seconds"),
        ("silent", {"SILENT_SECONDS": 0.05}, "no answer for 0.05 seconds"),
        ("loop", {}, "answered 302"),
        ("ftp", {}, "from http to ftp"),
    ],
)
def test_a_fetch_is_bounded(site, monkeypatch, path, limits, message):
    for name, value in limits.items():
        monkeypatch.setattr(download, name, value)
    with pytest.raises(InputError, match=message):
        files.read_table(f"{site}/{path}")
