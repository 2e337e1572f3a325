"""The shop's own supervisord: `python -m seconder.demo.shop.manager FOLDER`."""

import os
import shlex
import sys

from supervisor import supervisord

from seconder.demo.shop import stop_with_parent

# Its file then needs no path, in which `%`, `;` or a space would mean something.
os.chdir(sys.argv[1])
os.environ["SHOP"] = shlex.join([sys.executable, "-P", "-m", "seconder.demo.shop"])
stop_with_parent()
supervisord.main(["-c", "supervisord.conf"])
