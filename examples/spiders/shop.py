"""The parser "shop" of python.yaml: a task on each line of input, a reply on each of output."""

import base64
import html
import json
import re
import sys

for line in sys.stdin:
    task = json.loads(line)
    page = base64.b64decode(task["response"].get("body", "")).decode()
    name = html.unescape(re.findall("<h1>(.*?)</h1>", page)[0])
    number, street = re.findall(r"<dd>(\d+) (.*?)</dd>", page)[0]
    data = {"name": name, "number": int(number), "street": html.unescape(street)}
    output = {"items": [{"type": "shop", "key": [name], "data": data}]}
    print(json.dumps({"version": 1, "id": task["id"], "output": output}), flush=True)
