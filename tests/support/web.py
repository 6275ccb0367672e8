"""A server on loopback for the files under www/. The first folder of a path says how it misbehaves."""

import http.server
import json
import os
import time
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

seen = {}
resets = {}


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for key, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(key.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def file(self, name, breaks=False, ranges=True):
        if not Path("www", name).is_file():
            return self.reply(404, b"absent")
        body = Path("www", name).read_bytes()
        tag = f'"{hash(body)}"'
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        if not (ranges and self.headers.get("If-Range", tag) == tag):
            start = 0
        rest, more = body[start:], {"Content_Range": f"bytes {start}-{len(body) - 1}/{len(body)}"} if start else {}
        self.reply(206 if start else 200, rest[:1000] if breaks else rest, len(rest), ETag=tag, **more)

    def careless(self, how, name):
        """Ignores If-Range. `capped` sends 1000 bytes a time; the others break once, and then serve NAME.new."""
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        is_first = seen[self.path] == 1
        body = Path("www", name if is_first or how == "capped" else name + ".new").read_bytes()
        headers = {} if how == "untagged" and start else {"ETag": f'"{hash(body)}"'}
        rest = body[start : start + 1000] if how == "capped" else body[start:]
        if len(rest) < len(body):
            headers["Content_Range"] = f"bytes {start}-{start + len(rest) - 1}/{len(body)}"
        self.reply(206 if len(rest) < len(body) else 200, rest[:1000] if is_first else rest, len(rest), **headers)

    def page(self, prefix, index):
        names = sorted(str(path.relative_to("www")) for path in Path("www").rglob("*") if path.is_file())
        names = [name for name in names if name.startswith(prefix)]
        return names[index : index + 1], index + 1 < len(names)

    def do_GET(self):
        url = urlsplit(self.path)
        query = {key: value[0] for key, value in parse_qs(url.query).items()}
        _, how, name = (unquote(url.path).split("/", 2) + [""])[:3]
        count = seen[self.path] = seen.get(self.path, 0) + 1
        with open("requests", "a") as log:
            print(self.command, url.path, self.headers.get("Range"), self.headers.get("Authorization"), file=log)
        if how == "storage" and name.endswith("/o"):
            index = int(query.get("pageToken", 0))
            names, has_more = self.page(query["prefix"], index)
            items = [{"name": name, "size": str(os.path.getsize("www/" + name))} for name in names]
            self.reply(200, json.dumps({"items": items, "nextPageToken": has_more and str(index + 1) or None}).encode())
        elif how == "api":
            index = int(query.get("cursor", 0))
            names, has_more = self.page(name.partition("/tree/v1/")[2], index)
            items = [{"type": "file", "path": name, "size": os.path.getsize("www/" + name)} for name in names]
            link = f'<http://{self.headers["Host"]}{url.path}?cursor={index + 1}>; rel="next"' if has_more else ""
            self.reply(200, json.dumps(items).encode(), Link=link)
        elif how == "storage":
            self.file(name.partition("/o/")[2])
        elif how in ("datasets", "spaces"):
            self.file(name.rpartition("/")[2])
        elif how == "owner":
            self.reply(302, Location=f"http://localhost:{self.server.server_port}/ok/{quote(name.split('/', 3)[3])}")
        elif how in ("changes", "untagged", "capped"):
            self.careless(how, name)
        elif how == "busy" and count <= 2:
            self.reply((429, 503)[count - 1], Retry_After=0)
        elif how == "limited" and time.time() < resets.setdefault(self.path, time.time() + 0.9):  # as Hugging Face
            self.reply(429, RateLimit='"resolvers";r=0;t=0')
        elif how == "moved":  # as S3 does, for a bucket of another region
            self.reply(301, b"<Error><Code>PermanentRedirect</Code></Error>", x_amz_bucket_region="eu-north-1")
        elif how == "stalls" and count == 1:
            self.reply(200, b"x", 100)
            time.sleep(30)
        elif how == "together":  # answers only once two requests are in flight
            while sum(path.startswith("/together") for path in seen) < 2:
                time.sleep(0.01)
            self.file(name)
        else:
            self.file(name, how == "breaks" or (how == "restarts" and count == 1), how != "restarts")

    def do_POST(self):
        self.reply(201, self.rfile.read(int(self.headers["Content-Length"])), X_Seen=self.headers.get("X-Sent"))

    do_HEAD = do_GET


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
