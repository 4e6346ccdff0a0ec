import shutil
import ssl
import subprocess
import threading
import time
from itertools import islice

import av
import numpy as np
import pytest
from clips import make_clip, number_in, numbered
from hypothesis import given
from hypothesis import strategies as st
from live_sources import ip_camera, serving

from aamtrack import AamtrackError
from aamtrack.sources import camera as capture
from aamtrack.sources.addresses import name_of
from aamtrack.sources.camera import Camera


@pytest.fixture(scope="module")
def segments(tmp_path_factory):
    """Three MPEG-TS files of ten frames, on one clock."""
    path, frames = tmp_path_factory.mktemp("hls") / "a.ts", range(30)
    parts = (frames[start : start + 10] for start in (0, 10, 20))
    return [
        make_clip(path, [numbered(n + 1) for n in part], times=[1 + n / 25 for n in part]).read_bytes()
        for part in parts
    ]


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Two self-signed certificates for loopback, each as its file and a server's context."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    made = []
    for name in ("mine", "other"):
        key, file = (tmp_path_factory.mktemp(name) / part for part in ("key.pem", "certificate.pem"))
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        subject = f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([*request.split(), *subject.split(), "-keyout", key, "-out", file], check=True, stderr=-3)
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file, key)
        made.append((file, context))
    return made


def site(pages):
    """Serves bytes, the bytes that a function returns, or a redirection to a string."""

    def respond(request, _):
        page = pages.get(request.path)
        page = page() if callable(page) else page
        if page is None:
            return request.send_error(404)
        request.send_response(302 if isinstance(page, str) else 200)
        request.send_header(*(("Location", page) if isinstance(page, str) else ("Content-Length", len(page))))
        request.end_headers()
        request.wfile.write(b"" if isinstance(page, str) else page)

    return respond


def playlist(names, ended=True, key=""):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", key, *(f"#EXTINF:0.4,\n{name}" for name in names)]
    return "\n".join([*lines, "#EXT-X-ENDLIST" * ended, ""]).encode()


def numbers(url, count=None, **options):
    with Camera(url, paced=False, **{"reconnect": 0} | options) as camera:
        return [number_in(picture.grey) for picture in islice(camera, count)]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("rtsp://me:secret@cam.example:554/main?key=secret", "rtsp://cam.example:554"),
        ("rtsp://me:se/cr?et@cam.example/main", "rtsp://cam.example"),
        ("rtsp://me:se@cr/et@cam.example/main", "rtsp://..."),
        ("rtsp://me:12/34@cam.example/main", "rtsp://..."),
        ("rtsp://192.0.2.1:554/user=admin&password=se@cret", "rtsp://192.0.2.1:554"),
        ("rtmp://live.example/app/secret", "rtmp://live.example"),
        ("http://[::1]:8080#secret", "http://[::1]:8080"),
        ("udp://@:1234?secret", "udp://:1234"),
    ],
)
def test_a_url_is_named_by_its_scheme_host_and_port(url, name):
    assert name_of(url) == name


@given(st.text("Z7/@:?#&= %", min_size=1))
def test_no_part_of_a_password_is_ever_named(password):
    for url in (f"rtsp://me:{password}@cam/main", f"rtsp://cam/user=me&password={password}"):
        assert name_of(url) in ("rtsp://cam", "rtsp://...")


def test_a_password_with_a_slash_reaches_the_server(segments):
    def respond(request, stopping):
        if request.headers["Authorization"] == "Basic bWU6YS9i":  # me:a/b
            return site({"/stream": segments[0]})(request, stopping)
        request.send_response(401)
        request.send_header("WWW-Authenticate", 'Basic realm="camera"')
        request.end_headers()

    with serving(respond) as url:
        assert numbers(url.replace("//", "//me:a/b@")) == list(range(1, 11))


@pytest.mark.parametrize("page", ["", "/a.m3u8"])
def test_https_needs_a_trusted_certificate(segments, certificates, monkeypatch, page):
    (trusted, mine), (_, other) = certificates
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    pages = site({"/stream": segments[0], "/stream/a.m3u8": playlist(["0.ts"]), "/stream/0.ts": segments[0]})
    with serving(pages, mine) as good, serving(pages, other) as bad:
        assert numbers(good + page) == numbers(bad + page, verify=False) == list(range(1, 11))
        with pytest.raises(AamtrackError, match="cannot make a verified connection"):
            numbers(bad + page)


@pytest.mark.parametrize("first", [0, 2])
def test_a_playlists_segments_need_one_too(segments, certificates, monkeypatch, first):
    (trusted, mine), (_, other) = certificates
    monkeypatch.setenv("SSL_CERT_FILE", str(trusted))
    pages = {f"/stream/{index}.ts": segment for index, segment in enumerate(segments)}
    with serving(site(pages), mine) as good, serving(site(pages), other) as bad:
        pages["/stream/a.m3u8"] = playlist([*["0.ts", "1.ts"][:first], f"{bad}/2.ts"])
        with pytest.raises(AamtrackError, match="cannot make a verified connection"):
            numbers(f"{good}/a.m3u8")


def test_an_encrypted_playlist_behind_a_redirection(segments, tmp_path):
    key = "11" * 16
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    cipher = subprocess.check_output(["openssl", "aes-128-cbc", "-K", key, "-iv", key], input=segments[0])
    listed = playlist(["0.ts"], key=f'#EXT-X-KEY:METHOD=AES-128,URI="key",IV=0x{key}')
    pages = {"/stream.m3u8": "/b/a.m3u8", "/b/a.m3u8": listed, "/b/0.ts": cipher, "/b/key": bytes.fromhex(key)}
    with serving(site(pages)) as url:
        assert numbers(f"{url}.m3u8") == list(range(1, 11))


@pytest.mark.slow
def test_a_live_playlist_may_be_slower_than_the_timeout(segments):
    start, pages = time.monotonic(), {f"/{index}.ts": segment for index, segment in enumerate(segments)}
    pages["/stream.m3u8"] = lambda: playlist(["0.ts", "1.ts", "2.ts"][: 2 + (time.monotonic() > start + 2)], False)
    with serving(site(pages)) as url:
        assert numbers(f"{url}.m3u8", 24, timeout=0.7) == list(range(1, 25))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.ts", "a.h264"])
def test_a_stream_joined_between_key_frames_is_waited_for(tmp_path, name):
    path = make_clip(tmp_path / name, 90, options={"x264-params": "keyint=60:scenecut=0:bframes=0"})
    with av.open(str(path)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    content = path.read_bytes()

    def respond(request, stopping):
        request.send_response(200)
        request.end_headers()
        for start, end in zip(starts[5:], [*starts[6:], None], strict=True):
            request.wfile.write(content[start:end])
            stopping.wait(0.04)
        stopping.wait()

    with serving(respond) as url:
        assert numbers(url, 1, timeout=1)[0] > 60


def test_a_stream_that_drops_is_reconnected_with_frames_for_the_gap(monkeypatch, caplog):
    monkeypatch.setattr(capture, "_RETRY", 0.2)
    connections, sending = [], ip_camera(numbered(1), threading.Event(), rate=30)

    def respond(request, stopping):
        connections.append(request)
        if len(connections) == 1:
            threading.Timer(0.8, (stopping := threading.Event()).set).start()
        return request.send_error(503) if len(connections) == 2 else sending(request, stopping)

    pictures = []
    with serving(respond) as url, Camera(url + "?secret") as camera:
        for picture in camera:
            pictures.append(picture)
            if "reconnected" in caplog.text and picture.timestamp > 1.5:
                break
    stamps = [stamp for picture in pictures for stamp in (*picture.dropped, picture.timestamp)]
    assert len(stamps) == pictures[-1].number and (np.diff(stamps) > 0).all()
    assert max(len(picture.dropped) for picture in pictures) >= 10 and not any(p.is_blank for p in pictures)
    assert len(connections) == 3 and len(caplog.messages) == 2 and "secret" not in caplog.text
