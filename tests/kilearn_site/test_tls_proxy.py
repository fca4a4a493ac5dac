"""A first start behind a real nginx, set up as the manual says."""

import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.programs import accepts_connections, free_port, need_program, wait_for
from tests.support.server import PASSWORD

DOCS = Path(__file__).parents[2] / "docs"
CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate cert.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""
MAKE_CERTIFICATE = (
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=kilearn -keyout key.pem -out cert.pem"
)


@contextmanager
def running_nginx(folder, port, upstream):
    nginx, openssl = need_program("nginx", "/usr/sbin/nginx"), need_program("openssl")
    manual = "".join(page.read_text("utf-8") for page in DOCS.rglob("*.md"))
    [location] = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
    folder.mkdir()
    subprocess.run([openssl, *MAKE_CERTIFICATE.split()], cwd=folder, check=True)
    location = location.replace("http://127.0.0.1:8000", upstream)
    (folder / "nginx.conf").write_text(CONFIG.format(port=port, location=location))
    with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_for(lambda: accepts_connections(port) or process.poll() is not None)
            yield
        finally:
            process.terminate()


@pytest.mark.slow
def test_the_first_admin_is_made_and_signs_in_over_tls(start_server, tmp_path, open_page):
    port = free_port()
    url = f"https://127.0.0.1:{port}"
    server = start_server(KILEARN_PUBLIC_URL=url)
    page = open_page(url, ignore_https_errors=True)

    def send_credentials(button):
        page.get_by_label("Username").fill("on-call")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name=button).dblclick()
        expect(page).to_have_url(f"{url}/")

    with running_nginx(tmp_path / "nginx", port, server.url):
        page.goto(wait_for(lambda: re.search(rf"{url}/accounts/setup/\S+", server.log))[0])
        send_credentials("Create admin")
        page.locator(".menu summary").click()
        page.get_by_role("button", name="Sign out").click()
        send_credentials("Sign in")
        page.get_by_role("button", name="Create the project and key").click()

        expect(page.locator("main")).to_contain_text(f"KILEARN_URL={url} ")
        secure = {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()}
        assert secure == {"kilearn_session": True, "csrftoken": True}
        page.close()
