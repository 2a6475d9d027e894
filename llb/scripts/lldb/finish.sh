#!/bin/sh
# Put LLDB at /opt/llvm, and measure it.
#   finish.sh staged | packaged MAJOR
set -eu
case $1 in
staged) cp -a /tcb/in /opt/llvm ;;
packaged) ln -s "/usr/lib/llvm-$2" /opt/llvm ;;
esac
# A volume that is mounted here takes this mode, and any user may be the caller.
chmod 1777 /tcb/cache
export PYTHONDONTWRITEBYTECODE=1
HOME=/nonexistent /opt/llvm/bin/lldb --batch --source-quietly -o 'command script import /tcb/scripts/measure_lldb.py'
[ -s /opt/llvm/facts.json ]
# Sessions cannot write bytecode, and the module lldb is large.
PYTHONHASHSEED=0 python3 -m compileall -f -qq --invalidation-mode unchecked-hash "$(/opt/llvm/bin/lldb --python-path)/lldb/__init__.py"
find /opt/llvm/ -name '*.pyc' -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
sh /tcb/common/tidy.sh
exec python3 -B /tcb/common/content.py
