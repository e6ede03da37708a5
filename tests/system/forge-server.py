"""Usage: forge-server.py HOME

Serves HOME/served on https://localhost by git's own backend, and just enough of GitHub's API for
gh to open and show a pull request. Both want the secret "sesame".
"""
import base64
import http.server
import json
import os
import ssl
import subprocess
import sys

HOME = sys.argv[1]
LOGINS = ("token sesame", "Basic " + base64.b64encode(b"me:sesame").decode())
REPOSITORY = {"id": "R", "name": "r", "owner": {"login": "o"}, "viewerPermission": "WRITE",
              "defaultBranchRef": {"name": "main"}}
made = []


def answer(request):
    query = request["query"]
    if "createPullRequest" in query:
        made[:] = [dict(request["variables"]["input"], number=7, state="OPEN")]
        return {"createPullRequest": {"pullRequest": {"url": "https://localhost/o/r/pull/7"}}}
    if "pullRequests(" in query:
        # Before it opens one, gh looks for open ones. It finds none, so a test can open several.
        nodes = [] if request["variables"].get("states") else made
        return {"repository": dict(REPOSITORY, pullRequests={"nodes": nodes})}
    if "RepositoryNetwork" in query:
        return {"viewer": {"login": "me"}, "repo_000": REPOSITORY}
    return {"repository": REPOSITORY}


class Handler(http.server.BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        if self.headers.get("Authorization") not in LOGINS:
            self.wfile.write(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
            return
        if path == "/api/graphql":
            with open(HOME + "/requests", "ab") as log:
                log.write(body + b"\n")
            head = b"Content-Type: application/json"
            reply = json.dumps({"data": answer(json.loads(body))}).encode()
        else:
            head, _, reply = subprocess.run(
                ["git", "http-backend"], input=body, stdout=subprocess.PIPE, check=True,
                user=os.stat(HOME).st_uid, group=os.stat(HOME).st_gid, cwd="/",
                env={"GIT_PROJECT_ROOT": HOME + "/served", "GIT_HTTP_EXPORT_ALL": "1",
                     "REMOTE_USER": "me", "REQUEST_METHOD": self.command, "PATH_INFO": path,
                     "QUERY_STRING": query, "CONTENT_TYPE": self.headers.get("Content-Type", "")},
            ).stdout.partition(b"\r\n\r\n")
        self.wfile.write(b"HTTP/1.0 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s"
                         % (head, len(reply), reply))

    do_GET = do_POST = serve


server = http.server.ThreadingHTTPServer(("127.0.0.1", 443), Handler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(HOME + "/cert.pem", HOME + "/key.pem")
server.socket = tls.wrap_socket(server.socket, server_side=True)
print("listening", flush=True)
server.serve_forever()
