"""The report in Firefox. Playwright drives only its own build of Firefox, so a script in the page does the clicking."""

import json
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")
PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
}


@pytest.mark.skipif(FIREFOX is None, reason="needs Firefox on the PATH")
def test_a_large_report_works_in_firefox(large, tmp_path):
    folder, held_out = large
    sample, script = held_out["sample"].iloc[-1], Path(__file__).with_name("in_firefox.js").read_text()
    page = (folder / "report.html").read_text(encoding="utf-8")
    (tmp_path / "page.html").write_text(f'{page}<script>const SAMPLE = "{sample}";\n{script}</script>', "utf-8")
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", tmp_path, (tmp_path / "page.html").as_uri()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as firefox:
        deadline = threading.Timer(120, firefox.terminate)
        deadline.start()
        answer = next((line for line in firefox.stdout if line.startswith("SEEN ")), "SEEN {}")
        deadline.cancel()
        firefox.terminate()
    seen = json.loads(answer.removeprefix("SEEN "))
    saved = seen.pop("saved", {})
    assert seen == {"found": [sample], "lowest": "0.111", "focus": "methods", "spill": 0}
    assert set(saved) == {"held-out-predictions.tsv", "roc.svg", "roc.png"}
    assert min(saved.values()) > 5000
