"""Named data sets, from a server on loopback."""

import hashlib
import shutil
import signal
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

import factorscope as fs
from factorscope.errors import DataError
from factorscope_data.datasets import DATASETS, TERMS, Dataset
from tests.read.helpers import zipped

ARCHIVE = zipped({"ml-test/ratings.dat": "1::1::5\n2::1::3\n"})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.send_response(self.server.status)
        self.send_header("Content-Length", str(len(ARCHIVE)))
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setitem(DATASETS, "ml-test", Dataset("ml-test", "", hashlib.sha256(ARCHIVE).hexdigest()))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = HTTPServer(("127.0.0.1", 0), Handler)
    thread = Thread(target=server.serve_forever, args=[0.01])

    def serve(body=ARCHIVE, status=200, tls=None):
        server.body, server.status, server.asked = body, status, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        monkeypatch.setenv("FACTORSCOPE_MIRROR", f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}/")
        thread.start()
        return server

    yield serve
    stop(server)


def stop(server):
    server.shutdown()
    server.server_close()


def assert_fails_cleanly(home, cause):
    with pytest.raises(DataError, match=cause) as error:
        fs.load("ml-test")
    assert f"save it as {DATASETS['ml-test'].path}" in str(error.value)
    assert not [path for path in home.rglob("*") if path.is_file()]


def test_it_is_downloaded_once(serve):
    server, reports = serve(), []
    ratings = fs.load("ml-test", progress=lambda *report: reports.append(report))
    assert (len(ratings), ratings.name, ratings.notes["terms"]) == (2, "ml-test", TERMS)
    assert ("Downloading ml-test", 1) in reports
    fs.load("ml-test")
    assert server.asked == ["/ml-test.zip"]


@pytest.mark.parametrize(("answer", "cause"), [({"body": ARCHIVE[:50]}, "connection broke"), ({"status": 503}, "503")])
def test_a_broken_download(serve, home, answer, cause):
    serve(**answer)
    assert_fails_cleanly(home, cause)


def test_the_advice_for_a_changed_archive_leads_to_the_data(serve, home, write):
    changed = zipped({"ml-test/ratings.dat": "1::1::5\n2::1::3\n3::1::4\n"})
    server = serve(body=changed)
    with pytest.raises(DataError, match=r"checksum.*open that file by its path: factorscope \./ml-test\.zip"):
        fs.load("ml-test")
    assert not [path for path in home.rglob("*") if path.is_file()]
    assert len(fs.load(write(changed, "ml-test.zip"))) == 3

    stop(server)
    DATASETS["ml-test"].path.write_bytes(changed)
    with pytest.raises(DataError, match="The copy here does not match its checksum"):
        fs.load("ml-test")
    assert len(fs.load(DATASETS["ml-test"].path)) == 3


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_download_that_is_ended_leaves_nothing(serve, home, number):
    serve()
    script = f"""
import signal
from factorscope_data.datasets import Dataset
Dataset("ml-test", "", "0").fetch(lambda share: signal.raise_signal({int(number)}))
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == -number
    assert len(list((home / "datasets").iterdir())) == (number == signal.SIGKILL)
    fs.load("ml-test")
    assert [path.name for path in (home / "datasets").iterdir()] == ["ml-test.zip"]


def test_a_zip_fetched_by_hand_serves_when_the_host_is_down(serve, home):
    stop(serve())
    assert_fails_cleanly(home, "host is down")
    DATASETS["ml-test"].path.write_bytes(ARCHIVE)
    assert len(fs.load("ml-test")) == 2


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_bad_certificate(serve, home, tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = serve(tls=tls)
    assert_fails_cleanly(home, "certificate is not valid")
    assert not server.asked
