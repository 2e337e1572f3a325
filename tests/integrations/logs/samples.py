"""Small logs, and the lines that programs of each kind print."""

from datetime import UTC, datetime, timedelta

from integrations.logs import search

START = datetime(2024, 3, 5, 10, 20, 30, tzinfo=UTC)


def at(second):
    return START + timedelta(seconds=second)


def line(second, message, level="INFO"):
    return f"{at(second):%Y-%m-%dT%H:%M:%S.%f}Z {level} {message}"


def numbered(start, stop):
    return [line(n, f"order {n} shipped") for n in range(start, stop)]


def texts(source, **options):
    return [entry.text for entry in search(source, **{"limit": 100_000, **options}).entries]


PYTHON = """\
Traceback (most recent call last):
  File "stock.py", line 4, in reserve
    return levels["2024-01-01 10:00:00"]
KeyError: 'sku-9'

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "stock.py", line 6, in reserve
    raise OutOfStock(sku)
stock.OutOfStock: sku-9"""

JAVA = """\
java.lang.IllegalStateException: pool exhausted
\tat shop.Pool.take(Pool.java:41)
\tat shop.Orders.save(Orders.java:17)
Caused by: java.net.SocketTimeoutException: connect timed out
\tat java.base/sun.nio.ch.NioSocketImpl.connect(NioSocketImpl.java:546)
\t... 12 more"""

GO = """\
panic: runtime error: invalid memory address or nil pointer dereference
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x47e5b6]

goroutine 7 [running]:
shop/cart.(*Cart).Total(0x0)
\t/src/cart/cart.go:22 +0x16
created by main.main in goroutine 1
\t/src/main.go:9 +0x1a
exit status 2"""

NODE = """\
/srv/app.js:3
  throw error;
  ^

Error: connect ECONNREFUSED 127.0.0.1:6379
    at TCPConnectWrap.afterConnect [as oncomplete] (node:net:1555:16) {
  errno: -111
}

Node.js v20.11.0"""

TRACES = {"python": PYTHON, "java": JAVA, "go": GO, "node": NODE}

# Each line was written at START, and comes with its level and its message.
FORMATS = [
    ("2024-03-05T10:20:30Z ERROR disk full", "error", "disk full"),
    ("2024-03-05 10:20:30,000 - shop - WARNING - disk full", "warning", "disk full"),
    ("2024-03-05 11:20:30 +0100 [crit] disk full", "critical", "disk full"),
    ("2024-03-05T05:20:30.000000000-05:00\tinfo\tdisk full", "info", "disk full"),
    ("2024-03-05 10:20:30.000  WARN 71 --- [exec-3] o.s.web.Servlet : disk full", "warning", "disk full"),
    ("2024-03-05 10:20:30 UTC [88] FATAL:  disk full", "critical", "disk full"),
    ("2024-03-05 10:20:30 UTC [88] LOG:  checkpoint starting: time", "info", "checkpoint starting: time"),
    ("2024-03-05 10:20:30 UTC [88] app@shop STATEMENT:  SET x = ERROR", "info", "SET x = ERROR"),
    ("2024-03-05 10:20:30 UTC [88] DETAIL:  could not do it", "info", "could not do it"),
    ("2024-03-05 10:20:30 UTC [88] LOG:  could not fork", "warning", "could not fork"),
    (
        "2024-03-05 10:20:30 UTC [88] LOG:  it was terminated by signal 9",
        "error",
        "it was terminated by signal 9",
    ),
    ("2024-03-05 10:20:30 ERROR no row DETAIL:  key 7", "error", "no row DETAIL:  key 7"),
    ("7:M 05 Mar 2024 10:20:30.000 # Server initialized", "info", "Server initialized"),
    ("[2024-03-05 10:20:30] production.ERROR: disk full", "error", "disk full"),
    ("ERROR 2024-03-05 10:20:30 disk full", "error", "disk full"),
    ("2024/03/05 10:20:30 error reading disk", "error", "error reading disk"),
    ("2024/03/05 10:20:30 connection refused: db", None, "connection refused: db"),
    ("2024-03-05 10:20:30 INFO the last run ended in ERROR", "info", "the last run ended in ERROR"),
    ("2024-03-05 10:20:30 disk is now CRITICAL again", "critical", "disk is now CRITICAL again"),
    ("2024/03/05 10:20:30 [emerg] 7#7: *12 disk full", "critical", "disk full"),
    ("[Tue Mar 05 10:20:30.000000 2024] [core:error] [pid 9] disk full", "error", "disk full"),
    ("1:M 05 Mar 2024 10:20:30.000 # disk full", "warning", "disk full"),
    ("1:C 05 Mar 2024 10:20:30.000 * DB saved", "info", "DB saved"),
    ("05-Mar-2024 10:20:30.000 SEVERE [main] disk full", "error", "disk full"),
    ('10.0.0.1 - al [05/Mar/2024:11:20:30 +0100] "GET /a?b=1 HTTP/1.1" 502 9 "-"', "error", '"GET /a" 502'),
    ('10.0.0.1 - - [05/Mar/2024:10:20:30 +0000] "GET /a HTTP/1.1" 404 9', "warning", '"GET /a" 404'),
    ("Mar  5 10:20:30 web1 sshd[12]: error: disk full", "error", "disk full"),
    ("Mar  5 10:20:30 WARN shop: disk full", "warning", "shop: disk full"),
    ("2024-03-05T10:20:30+00:00 web1 kernel: disk full", None, "disk full"),
    ("<11>Mar  5 10:20:30 web1 shop: disk full", "error", "disk full"),
    ('<12>1 2024-03-05T10:20:30Z web1 shop 7 - [a b="c"] disk full', "warning", "disk full"),
    ("E0305 10:20:30.000000       1 disk.go:12] disk full", "error", "disk full"),
    ("03-05 10:20:30.000  170  239 W Storage: disk full", "warning", "Storage: disk full"),
    ("240305 102030 14 INFO disk full", "info", "disk full"),
    ("24/03/05 10:20:30 INFO disk full", "info", "disk full"),
    ("[Nest] 7  - 03/05/2024, 10:20:30 AM   ERROR [Disk] disk full", "error", "disk full"),
    ("05.03.2024 10:20:30 DEBUG disk full", "debug", "disk full"),
    ("1709634030.000 ERROR disk full", "error", "disk full"),
    ('time="2024-03-05T10:20:30Z" level=warn msg="disk full" free=0', "warning", "disk full"),
    ("ts=2024-03-05T10:20:30Z lvl=eror msg=write err=EIO", "error", "write EIO"),
    ('{"level":50,"time":1709634030000,"msg":"write","err":{"message":"EIO"}}', "error", "write EIO"),
    ('{"@timestamp":"2024-03-05T10:20:30Z","log":{"level":"WARN"},"message":"full"}', "warning", "full"),
    ('{"t":{"$date":"2024-03-05T10:20:30.000+00:00"},"s":"F","msg":"full"}', "critical", "full"),
    ('{"__REALTIME_TIMESTAMP":"1709634030000000","PRIORITY":"3","MESSAGE":"full"}', "error", "full"),
    ('{"ts":1709634030.0,"path":"/a","status":500}', "error", "path=/a status=500"),
    ('2024-03-05T10:20:30Z {"severity":"ERROR","message":"full"}', "error", "full"),
]
