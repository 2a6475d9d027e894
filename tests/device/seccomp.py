"""Print a seccomp profile with socket() narrowed to unix, IPv4, IPv6 and netlink."""

import json
import sys

profile = json.load(sys.stdin)
for rule in profile["syscalls"]:
    rule["names"] = [name for name in rule["names"] if name not in ("socket", "socketcall")]
profile["syscalls"] = [rule for rule in profile["syscalls"] if rule["names"]] + [
    {"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": family, "op": "SCMP_CMP_EQ"}]}
    for family in (1, 2, 10, 16)
]
json.dump(profile, sys.stdout)
