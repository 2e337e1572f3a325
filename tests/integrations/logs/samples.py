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

DOTNET = """\
Unhandled exception. System.InvalidOperationException: no cart
 ---> System.TimeoutException: timed out
   at Shop.Store.Get(String key) in /src/Store.cs:line 9
   --- End of inner exception stack trace ---
   at Shop.Program.Main() in /src/Program.cs:line 31"""

RUBY = """\
/srv/cart.rb:4:in `total': undefined method `sum' for nil (NoMethodError)
\tfrom /srv/app.rb:9:in `call'
\tfrom /srv/app.rb:12:in `<main>'"""

RUST = """\
thread 'main' panicked at src/cart.rs:4:5:
the cart is gone
stack backtrace:
   0: rust_begin_unwind
             at /rustc/library/std/src/panicking.rs:645:5
note: Some details are omitted, run with `RUST_BACKTRACE=full` for a verbose backtrace."""

PHP = """\
PHP Fatal error:  Uncaught RuntimeException: no cart in /srv/cart.php:4
Stack trace:
#0 /srv/index.php(9): total()
#1 {main}
  thrown in /srv/cart.php on line 4"""

ELIXIR = """\
** (KeyError) key :sku not found in: %{}
    (shop 0.1.0) lib/cart.ex:4: Shop.Cart.total/1
    (stdlib 5.2) gen_server.erl:1131: :gen_server.try_handle_call/4"""

TRACES = {
    "python": PYTHON,
    "java": JAVA,
    "go": GO,
    "node": NODE,
    "dotnet": DOTNET,
    "ruby": RUBY,
    "rust": RUST,
    "php": PHP,
    "elixir": ELIXIR,
}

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

# The formats whose level takes more than a word to find.
HAPROXY = "Mar  5 10:20:30 lb1 haproxy[7]: 192.0.2.7:533 [05/Mar/2024:10:20:30.000]"
TIME = '"time":"2024-03-05T10:20:30Z"'
FORMATS += [
    (
        f'{HAPROXY} web a/<NOSRV> 0/-1/-1/-1/0 503 217 - - SC-- 2/1/0/0/0 0/0 "GET /a HTTP/1.1"',
        "error",
        '"GET /a" 503',
    ),
    (
        f'{HAPROXY} web~ a/b 0/0/7/14/21 200 9 - - ---- 2/1/0/0/0 0/0 {{x}} "GET /a HTTP/2.0"',
        "info",
        '"GET /a" 200',
    ),
    (f"{HAPROXY} db db/pg1 1/-1/3005 0 sC 1/1/0/0/3 0/0", "error", "db/pg1 sC"),
    (
        "Mar  5 10:20:30 lb1 haproxy[7]: Server a/b is DOWN, reason: x",
        "error",
        "Server a/b is DOWN, reason: x",
    ),
    ('[2024-03-05T10:20:30.000Z] "GET /a HTTP/1.1" 503 UF 0 91 2 - "-" "curl"', "error", '"GET /a" 503'),
    ('[GIN] 2024/03/05 - 10:20:30 | 500 |  1.2ms |  10.0.0.1 | GET      "/a"', "error", '"GET /a" 500'),
    (
        "Mar 05 10:20:30 web1 kernel: Out of memory: Killed process 4",
        "error",
        "Out of memory: Killed process 4",
    ),
    (
        "Mar 05 10:20:30 web1 kernel: [ 12.345678] Kernel panic - not syncing",
        "critical",
        "Kernel panic - not syncing",
    ),
    ("Mar 05 10:20:30 web1 systemd[1]: Failed to start Orders.", "error", "Failed to start Orders."),
    ("Mar 05 10:20:30 web1 systemd[1]: Started Orders.", None, "Started Orders."),
    ("2024-03-05T10:20:30.000000Z 0 [System] [MY-010931] [Server] ready", "info", "ready"),
    ("2024-03-05 10:20:30.000 UTC [7] LOG stats: 0 xacts/s", "info", "stats: 0 xacts/s"),
    ('2024-03-05 10:20:30 UTC,"a","b",7,,x,1,,,,0,ERROR,42P01,"no ""t"" here",,', "error", 'no "t" here'),
    ("[05-Mar-2024 10:20:30 UTC] PHP Parse error:  bad", "critical", "bad"),
    ("[05-Mar-2024 11:20:30 Europe/Paris] PHP Warning:  odd", "warning", "odd"),
    ("2024-03-05 10:20:30.000 [error] <0.284.0> disk full", "error", "disk full"),
    (
        "2024-03-05 10:20:30.000 ERROR 1 --- [exec-3] a.Pay : [pay][no funds][id: 7]",
        "error",
        "[pay][no funds][id: 7]",
    ),
    (f'{{{TIME},"error_severity":"FATAL","message":"full"}}', "critical", "full"),
    (f'{{{TIME},"error_severity":"LOG","message":"ready"}}', "info", "ready"),
    (
        f'{{{TIME},"level":"info","msg":"record","record":{{"error_severity":"ERROR","message":"full"}}}}',
        "error",
        "full",
    ),
    (
        '{"record":{"time":{"timestamp":1709634030.0},"level":{"name":"ERROR"},"message":"full"}}',
        "error",
        "full",
    ),
    (f'{{{TIME},"severity":"INFO","jsonPayload":{{"level":"error","msg":"full"}}}}', "error", "full"),
    (f'{{{TIME},"reqId":"a","level":1,"message":"done"}}', "info", "done"),
    (f'{{{TIME},"reqId":"a","level":4,"message":"full"}}', "critical", "full"),
    (f'{{{TIME},"severityNumber":17,"body":"full"}}', "error", "full"),
    (f'{{{TIME},"levelno":30,"message":"full"}}', "warning", "full"),
    (f'{{{TIME},"level":30,"msg":"done"}}', "info", "done"),
    (f'{{{TIME},"level":400,"message":"full"}}', "error", "full"),
    (f'{{{TIME},"severity":500,"message":"full"}}', "error", "full"),
    (f'{{{TIME},"LogLevel":4,"Message":"full"}}', "error", "full"),
    (f'{{{TIME},"level_value":40000,"message":"full"}}', "error", "full"),
    (f'{{{TIME},"level":3,"short_message":"full"}}', "error", "full"),
    ('{"ts":1709634030000.0,"msg":"watch","err":"refused"}', "error", "watch refused"),
    ('{"ts":1709634030000.0,"msg":"starting","v":0}', "info", "starting"),
    ("<14>Mar  5 10:20:30 web1 shop: ERROR disk full", "error", "disk full"),
    ("kern  :err   : [Tue Mar  5 10:20:30 2024] disk full", "error", "disk full"),
    (f'{{{TIME},"message":"full","attributes":{{"level":"error"}}}}', "error", "full"),
    (f'{{{TIME},"message":"full","status":"error"}}', "error", "full status=error"),
    ("<11>Mar  5 10:20:30 web1 shop[7]: INFO started", "info", "started"),
    ("<14>Mar  5 10:20:30 web1 shop: the last run ended in ERROR", "info", "the last run ended in ERROR"),
    (f'{{{TIME},"PRIORITY":"6","MESSAGE":"level=error msg=full"}}', "error", "full"),
    (f'{{{TIME},"PRIORITY":"3","MESSAGE":"[INFO] started"}}', "info", "started"),
]
