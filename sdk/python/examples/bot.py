"""Buys a coin, and sells it on a 5% move or after a while. Usage: bot.py MINT [SECONDS]"""

import sys
import time

from paddock import Client, Refused
from paddock.models import SellAction

mint, deadline = sys.argv[1], time.time() + float(sys.argv[2] if sys.argv[2:] else 60)
box, cost = Client().sandbox(), 100_000_000
sale: SellAction = {"action": "call", "args": {"program": "Pump.fun", "function": "sell", "input": {"mint": mint, "amount": "all"}}}
try:
    box.act({"action": "call", "args": {"program": "Pump.fun", "function": "buy", "input": {"mint": mint, "lamports": str(cost)}}})
    while time.time() < deadline and abs(int(box.preview(sale)["solDelta"] or 0) / cost - 1) < 0.05:
        time.sleep(1)
    sold = box.act(sale)
    print(sold["status"], sold["solDelta"], "lamports")
except Refused as refused:
    sys.exit(str(refused))
