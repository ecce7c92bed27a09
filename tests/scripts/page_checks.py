"""Uses the pages that page.sh has made. Each argument names a function of this file."""

import json
import re
import sys
from pathlib import Path

from browser import Browser

ROW = 18
FIRST_FRAME = 6 + ROW // 2
FIRST_SPAN = 24 + 22 + ROW // 2
MARKUP = "<img src=x onerror=alert(1)>"


def same(got, wanted):
    assert got == wanted, f"got {got!r}, want {wanted!r}"


def like(got, pattern):
    assert re.search(pattern, str(got)), f"nothing matches {pattern!r} in {got!r}"


def table(page, title="Function"):
    """A column of the table; of the names, without their modules."""
    return page.value(
        "[...document.querySelectorAll('tbody tr[aria-rowindex]')].map((row) =>"
        f"[...row.cells[{page.texts('th').index(title)}].childNodes]"
        ".find((node) => node.nodeType === Node.TEXT_NODE)?.data)"
    )


def open_like_report(page, name, title="Calls", field="call"):
    page.open(f"{name}.html")
    same(page.text("#failure"), "")
    report = json.loads(Path(f"{name}.json").read_text())["functions"]
    page.click(page.point("#table-panel .enlarge"))
    page.value("0")
    counts = {row["name"]: f"{row[field]:,}" for row in report}
    same(dict(zip(table(page), table(page, title), strict=True)), counts)
    page.click(page.point("#table-panel .enlarge"))
    return sum(row[field] for row in report)


def search(page, query):
    page.press("/")
    page.ask("Input.insertText", text=query)


def slowest_call(page, name):
    """Finds a function by keys, jumps to its slowest call, and returns what is said of that."""
    search(page, name)
    page.press("Enter")
    same(page.text("#details h2"), name)
    page.click(page.point("#slowest"))
    return page.text("#spoken")


def frame(page, depth, across=0.02):
    return page.point("#flame", across=across, down=FIRST_FRAME + depth * ROW)


def span(page, depth, across=0.5):
    return page.point("#timeline", across=across, down=FIRST_SPAN + depth * ROW)


def sorts_and_searches(page):
    page.click(page.point("th button", "Calls"))
    same(table(page)[0], "mix")
    page.click(page.point("th button", "Function"))
    same(table(page), sorted(table(page)))
    page.click(page.point("th button", "Function"))
    same(table(page), sorted(table(page), reverse=True))
    search(page, "^(NAP|store)$")
    same(table(page), ["store", "nap"])
    like(page.text("#flame-status"), r"^matches: .* ms")
    search(page, "(")
    same(table(page), [])
    page.press("Escape")
    like(page.text("#table-status"), r"^\d+ functions$")


def shares_one_choice(page):
    page.click(page.point("tbody tr", "store"))
    same(page.texts("#callers .name"), ["handle"])
    same(sorted(page.texts("#callees .name")), ["mix", "nap"])
    page.click(page.point("#callers button"))
    same(page.text("tr[aria-current] td:first-child"), "handle")
    like(page.value("document.querySelector('.histogram').ariaLabel"), "of 2 calls")
    page.click(page.point("#flame-title"))
    page.press("Escape")
    same(page.text("#details h2"), "Overview")
    same(page.hover(frame(page, 1))[0::2], ["main", "1 call"])
    page.click(frame(page, 1))
    page.press("ArrowDown")
    callee = page.text("#details h2")
    like(page.text("#spoken"), f"^{callee}\\. .* in total")
    page.press("Enter")
    like(page.text("#flame-status"), f"^{callee}: ")
    same(page.hover(frame(page, 2, 0.97))[0], callee)
    page.click(frame(page, 1), times=2)
    like(page.text("#flame-status"), "^main: ")


def zooms_and_pans(page):
    def view():
        return page.value("document.querySelector('#timeline canvas').toDataURL()")

    like(slowest_call(page, "nap"), r"^nap\. [\d.]+ m?s")
    search(page, "handle")
    page.press("Enter", "Escape")
    page.click(span(page, 0))
    same(page.text("#details h2"), "main")
    like(page.hover(span(page, 1))[0], r"^handle\(1\)$")
    same(page.hover(span(page, 3))[0], "nap")
    page.click(span(page, 1))
    page.press("p")
    like(page.text("#spoken"), r"^handle\(0\)")
    page.press("Escape")
    whole = page.text("#timeline-status")
    page.mouse("Wheel", span(page, 0), deltaX=0, deltaY=-300)
    while page.text("#timeline-status") == whole:
        pass
    like(page.text("#timeline-status"), f" of {whole}$")
    before = view()
    page.drag(span(page, 0), span(page, 0, 0.7))
    dragged = view()
    page.press("d")
    same(len({before, dragged, view()}), 3)
    page.press("s", "s")
    same(page.text("#timeline-status"), whole)


def panels(page):
    open_like_report(page, "shape")
    same(page.text("#merges"), "")
    sorts_and_searches(page)
    shares_one_choice(page)
    zooms_and_pans(page)
    ground = "getComputedStyle(document.body).backgroundColor"
    light = page.value(ground)
    page.click(page.point("#theme"))
    assert page.value(ground) != light
    page.resize(400, 800)
    assert page.value("document.documentElement.scrollWidth") <= 400
    page.resize(1440, 900)


def filtered(page):
    open_like_report(page, "filtered")
    same(sorted(table(page)), ["mix", "nap", "store"])
    same(page.text(".badge"), "filtered")


def ranged(page):
    open_like_report(page, "ranged")
    assert "parse" not in table(page)
    like(slowest_call(page, "store"), "began before the range")


def awkward(page):
    program = '=<b>"\\xff\\x0a'
    texts = {
        'say "a", \\;': r'"a \"b\", \\"',
        "</script><!--": '"</script>]]><!--&amp;"',
        "one\\x0atwo": r'"one\ntwo\r"',
        f"={MARKUP}": f'"={MARKUP}"',
        r"\xff\xef\xbf\xbf": r'"\xff\xc3 \xef\xbf\xbf é"',
    }
    open_like_report(page, "awkward")
    same(page.value("document.title"), f"{program} · weft")
    like(page.text("#command"), f"</script>.*{re.escape(MARKUP)}")
    for name, text in texts.items():
        like(slowest_call(page, name), f"^{re.escape(f'{name}({text})')}.* {re.escape(program)}")
        same(page.hover(span(page, 1))[0], f"{name}({text})")
        like(page.text("#details p"), re.escape(f"{program} · ") + ".*" + re.escape(f"{MARKUP}.c"))
    same(page.value("document.querySelectorAll('img, body script').length"), 0)


def deep(page):
    open_like_report(page, "deep")
    like(page.text("#merges"), "deeper than 1024")
    like(slowest_call(page, "bottom"), "^bottom")
    middle = page.point("#timeline")
    tip = page.hover({**middle, "y": middle["y"] + 3 * ROW})
    same(tip[0], f"{100002 - 1024:,} calls merged")
    like(tip[1], "this is no single call")


def empty(page):
    open_like_report(page, "empty")
    like(page.text("#gaps"), "there is no call")


def cut(page):
    page.open("cut.html")
    like(page.text("#failure"), "damaged")


def long(page):
    calls = open_like_report(page, "long")
    like(page.text("#facts"), f"{calls:,} calls")
    like(page.text("#merges"), "has merged what is shorter than")
    like(slowest_call(page, "work"), "^work")
    like(slowest_call(page, "mix"), "^mix")
    like(page.text("#range"), r"^-r \d+\.\d{9}~\d+\.\d{9}$")


def flight(page):
    open_like_report(page, "flight")
    like(page.text("#gaps"), "flight recorder's snapshot")
    like(slowest_call(page, "main"), "began before the range")


def marks(page):
    page.open("marks.html")
    first = page.point("#timeline", across=0.006, down=24 + 22 + 4)
    like(page.hover(first), r"read:page-fault .*minor=\d")
    like(slowest_call(page, "note"), r"^note from \S*flying\.c:\d")


def memory(page):
    open_like_report(page, "memory", "Allocs", "allocs")
    page.click(page.point("#weights button", "Leaked"))
    like(page.hover(frame(page, 2)), r"'lose_some', '2.93 KiB")


def samples(page):
    page.resize(1200, 3000)  # The kernel's frames may make the table long.
    open_like_report(page, "samples", "Samples", "samples")
    same(page.text(".badge"), "sampled")
    page.click(page.point("tbody tr", "main"))
    like(page.hover(frame(page, 1))[2], r"^\d+ samples?$")
    assert not re.search(r"\d calls?\b|slowest|p50", page.value("document.body.innerText"))


with Browser() as browser:
    for check in sys.argv[1:]:
        globals()[check](browser)
        same(browser.complaints(), [])
