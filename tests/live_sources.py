"""Stand-ins for cameras and streams."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2


@contextmanager
def serving(respond, context=None):
    """The URL of a server on loopback, which calls `respond(request, stopping)`. An SSL context makes it HTTPS."""
    stopping = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                respond(self, stopping)

        def log_message(self, *_):
            """Keep quiet."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http{'s' if context else ''}://127.0.0.1:{server.server_port}/stream"
        finally:
            stopping.set()
            server.shutdown()


def ip_camera(image, hang, rate=50):
    """Answers as an IP camera does, with JPEG after JPEG, until the event `hang` is set."""
    jpeg = cv2.imencode(".jpg", image)[1].tobytes()
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)

    def respond(request, stopping):
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        while not stopping.wait(1 / rate):
            if not hang.is_set():
                request.wfile.write(part)

    return respond


class FakeWebcam:
    """Takes the place of cv2.VideoCapture."""

    def __init__(self, image):
        self.image, self.settings = image, {}
        self.opens = self.works = True
        self.awake, self.released = threading.Event(), threading.Event()
        self.awake.set()

    def isOpened(self):
        return self.opens

    def set(self, name, value):
        self.settings[name] = value

    def get(self, name):
        return self.settings.get(name, -1.0)

    def read(self):
        self.awake.wait()
        time.sleep(0.005)
        return (True, self.image.copy()) if self.works else (False, None)

    def release(self):
        self.released.set()
