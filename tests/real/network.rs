use crate::SERVERS;
use crate::support::{Background, Run, Sandbox};

#[test]
#[ignore = "needs scripts/test-real"]
fn a_proxy_and_a_private_ca_serve_both_the_server_and_its_issuer() {
    let mut sandbox = Sandbox::new();
    let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:mcp.example -addext basicConstraints=CA:FALSE";
    for (name, more) in [("ca", ""), ("site", leaf)] {
        let args =
            format!("req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        Run::of(sandbox.command("openssl", &args).spawn().unwrap()).exits(0);
    }
    let (_proxy, url) = Background::listening(|port| {
        sandbox.command("python3", &format!("{SERVERS}/private_ca.py {port} site.pem site.key"))
    });
    sandbox.write(
        "trapline.toml",
        "[server]\nurl = 'https://mcp.example/mcp'\noauth = { client_id = 'ci', client_secret = 'a-secret' }",
    );
    sandbox.env.extend(["HTTPS_PROXY", "https_proxy"].map(|name| (name, url.clone())));
    sandbox.run("connect").exits(2).logs("certificate");
    sandbox.env.push(("SSL_CERT_FILE", sandbox.path("ca.pem").display().to_string()));
    sandbox.run("token").exits(0).prints("issued-token");
}
