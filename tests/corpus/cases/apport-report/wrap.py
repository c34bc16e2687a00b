"""Rewrites ./core as Apport would: each line after "CoreDump: base64" is a piece of one gzip."""
import base64
import gzip
from pathlib import Path

core = Path("core")
data = gzip.compress(core.read_bytes())
pieces = [data[:10]] + [data[i:i + 16384] for i in range(10, len(data), 16384)]
fields = ["ProblemType: Crash", "Architecture: amd64", f"ExecutablePath: {Path.cwd()}/prog",
          "ProcCmdline: ./prog", "Signal: 11", "CoreDump: base64"]
lines = fields + [" " + base64.b64encode(piece).decode() for piece in pieces]
core.write_text("\n".join(lines) + "\n")
