"""An MCP server and its issuer at https://mcp.example, which only this file's proxy can reach.

    private_ca.py PORT CERTIFICATE KEY
"""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ORIGIN = "https://mcp.example"
PAGES = {
    "/.well-known/oauth-protected-resource/mcp": {"resource": f"{ORIGIN}/mcp", "authorization_servers": [ORIGIN]},
    "/.well-known/oauth-authorization-server": {
        "issuer": ORIGIN,
        "authorization_endpoint": f"{ORIGIN}/page",
        "token_endpoint": f"{ORIGIN}/token",
    },
    "/token": {"token_type": "Bearer", "access_token": "issued-token"},
}
RESULT = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, "tools": []}
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
TLS.load_cert_chain(*sys.argv[2:])


class Site(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        page = PAGES.get(self.path)
        if self.headers["Authorization"] == "Bearer issued-token":
            page = {"jsonrpc": "2.0", "id": json.loads(request)["id"], "result": RESULT}
        body = json.dumps(page).encode()
        self.send_response(200 if page else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST


class Proxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with TLS.wrap_socket(self.connection, server_side=True) as tunnel:
            Site(tunnel, self.client_address, self.server)


ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Proxy).serve_forever()
