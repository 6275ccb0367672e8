"""GitHub's issue comments, on loopback. It keeps them in comments.json, and notes each request in `requests`.

faults.json lists what goes wrong, once each: {method, status, headers, message}. With `stores` the request takes effect
all the same, and with `late` only after the next listing. The token `personal` is ada's, and `actions` a job's.
"""

import http.server
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

USERS = {"personal": {"login": "ada", "type": "User"}, "actions": {"login": "github-actions[bot]", "type": "Bot"}}


def load(name):
    return json.loads(Path(name).read_text()) if Path(name).exists() else []


comments, faults, late = load("comments.json"), load("faults.json"), []


class Handler(http.server.BaseHTTPRequestHandler):
    def listing(self, query):
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        link = f'<http://{self.headers["Host"]}/api/v3/repositories/1/issues/7/comments?per_page={size}&page=%d>'
        links = [link % (page - 1) + '; rel="prev"'] if page > 1 else []
        links += [link % (page + 1) + '; rel="next"'] if page * size < len(comments) else []
        shown = comments[(page - 1) * size : page * size]
        comments.extend(late)
        late.clear()
        return 200, shown, {"Link": ", ".join(links)}

    def act(self, body, is_late):
        url, user = urlsplit(self.path), USERS.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
        if not user or "User-Agent" not in self.headers:
            return 401, {"message": "Bad credentials"}, {}
        if len(body) > 65536:
            return 422, {"message": "Validation Failed"}, {}
        if url.path == "/api/v3/user":
            refusal = {"message": "Resource not accessible by integration"}
            return (200, user, {}) if user["type"] == "User" else (403, refusal, {})
        if re.fullmatch(r"/api/v3/(repos/o/r|repositories/1)/issues/7/comments", url.path):
            if self.command == "GET":
                return self.listing(parse_qs(url.query))
            number = max((comment["id"] for comment in comments), default=0) + 1
            made = {"id": number, "body": body, "user": user, "html_url": f"comment-{number}"}
            (late if is_late else comments).append(made)
            return 201, made, {}
        for comment in comments:
            if url.path == f"/api/v3/repos/o/r/issues/comments/{comment['id']}":
                if self.command == "DELETE":
                    comments.remove(comment)
                    return 204, None, {}
                comment["body"] = body
                return 200, comment, {}
        return 404, {"message": "Not Found"}, {}

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = faults.pop(0) if faults and faults[0]["method"] == self.command else {}
        if not fault or fault.get("stores") or fault.get("late"):
            status, answer, headers = self.act(json.loads(sent)["body"] if sent else "", fault.get("late"))
        if fault:
            status, answer, headers = fault["status"], {"message": fault.get("message", "")}, fault.get("headers", {})
        Path("comments.json").write_text(json.dumps(comments))
        with open("requests", "a") as log:
            print(self.command, status, file=log)
        content = b"" if answer is None else json.dumps(answer).encode()
        self.send_response(status)
        for key, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(key, str(value).replace("PORT", str(server.server_port)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_DELETE = do_GET


server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
