"""Takes uploads on loopback, and stands in for BigQuery and Cloud Storage as their REST references describe them.

Each request is a JSON line in `received`. The words of the file `faults` spoil one upload each, in turn. A new
table is unknown to as many streaming inserts as the file `table-lag` says.
"""

import http.server
import json
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

TYPES = {"STRING": str, "TIMESTAMP": (str, float, int), "INTEGER": int, "FLOAT": (int, float)}
tables = {}
lags = {}


def next_fault():
    words = Path("faults").read_text().split() if Path("faults").exists() else []
    Path("faults").write_text(" ".join(words[1:]))
    return words[0] if words else "ok"


def stored_rows():
    return [json.loads(line) for line in Path("rows").read_text().splitlines()] if Path("rows").exists() else []


def is_valid(row, fields):
    def fits(value, field):
        items = value if field.get("mode") == "REPEATED" else [] if value is None else [value]
        return all(isinstance(item, TYPES[field["type"]]) for item in items)

    return all(name in fields and fits(value, fields[name]) for name, value in row.items())


class Handler(http.server.BaseHTTPRequestHandler):
    def reply(self, status, answer):
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def insert(self, name, rows, fault):
        """It forgets insertId at once, as BigQuery may after a minute."""
        lags[name] = lags.get(name, 0) - 1
        if name not in tables or lags[name] >= 0:
            return 404, {"error": {"code": 404, "errors": [{"reason": "notFound"}]}}
        valid = [is_valid(row["json"], tables[name]) for row in rows]
        valid[0] &= fault != "reject"
        if not all(valid):
            reasons = [{"reason": "stopped" if ok else "invalid", "message": "" if ok else "bad row"} for ok in valid]
            return 200, {"insertErrors": [{"index": i, "errors": [reason]} for i, reason in enumerate(reasons)][::-1]}
        with open("rows", "a") as file:
            file.writelines(json.dumps(row["json"]) + "\n" for row in rows)
        return 200, {"kind": "bigquery#tableDataInsertAllResponse"}

    def bigquery(self, words, asked, fault):
        if words[-1] == "insertAll":
            return self.insert(words[-2], asked["rows"], fault)
        if words[-1] == "tables":
            name = asked["tableReference"]["tableId"]
            if name in tables:
                return 409, {"error": {"code": 409, "errors": [{"reason": "duplicate"}]}}
            tables[name] = {field["name"]: field for field in asked["schema"]["fields"]}
            lags[name] = int(Path("table-lag").read_text()) if Path("table-lag").exists() else 0
            return 200, asked
        if Path("insert-only").exists():
            return 403, {"error": {"code": 403, "errors": [{"reason": "accessDenied"}]}}
        column = asked["query"].split()[2]
        wanted = {item["value"] for item in asked["queryParameters"][0]["parameterValue"]["arrayValues"]}
        found = [{"f": [{"v": row[column]}]} for row in stored_rows() if row[column] in wanted]
        return (200, {"jobComplete": True, **({"rows": found} if found else {})}) if tables else (404, {})

    def do_POST(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"]))
        seen = {"path": self.path, "headers": dict(self.headers), "size": len(body)}
        with open("received", "a") as file:
            print(json.dumps({**seen, "body": body[:1000000].decode(errors="replace")}), file=file)
        fault = "ok" if url.path.endswith(("/queries", "/tables")) else next_fault()
        if fault.isdigit():
            return self.reply(int(fault), {"saw": self.headers.get("Authorization")})
        time.sleep({"hang": 60, "slow": 1}.get(fault, 0))
        status, answer = 200, {}
        if url.path.startswith("/bigquery/v2/projects/"):
            status, answer = self.bigquery(url.path.split("/"), json.loads(body), fault)
        elif url.path.startswith("/upload/storage/v1/b/"):
            path = Path("objects", parse_qs(url.query)["name"][0])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(body)
        if fault != "silent":
            self.reply(status, answer)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
Path("port").write_text(str(server.server_port))
server.serve_forever()
