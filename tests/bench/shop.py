"""Measures the sample shop on a customer who says everything in one message, and then only agrees.

python3 tests/bench/shop.py target/release/baton http://127.0.0.1:9000 --tasks tasks.jsonl

The URL is that of a shop's back office. docs/policies.md describes the tasks, and the method.
"""

import argparse
import json
import os
import subprocess
import tempfile
import urllib.parse
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Record = dict[str, Any]
MOST_YESES = 3
WRITE_VERBS = ("cancel", "modify", "return", "exchange")


def fetch(url: str, body: Record | None = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"content-type": "application/json"})
    with urllib.request.urlopen(request, timeout=60) as response:
        return json.load(response)


class Shop:
    def __init__(self, url: str) -> None:
        self.url = url

    def get(self, kind: str, key: str) -> Any:
        return fetch(f"{self.url}/tools/get_{kind}_details?{urllib.parse.urlencode({f'{kind}_id': key})}")


# Each wording has a way to give options, and a sentence for each part of a request.
WORDINGS: dict[str, tuple[Callable[[Record], str], dict[str, str]]] = {
    "labelled": (
        lambda options: ", ".join(f"{key} {value}" for key, value in options.items()),
        {
            "whole": "Hi, my email is {email}. {request}",
            "cancel": "Please cancel order {order}. The reason is: {reason}.",
            "return": "I want to return the {items} from order {order}. Refund it to my {payment}.",
            "exchange": "I want to exchange items in order {order}: {items}. Use my {payment} for the difference.",
            "modify": "I want to change items in my pending order {order}: {items}. Pay with my {payment}.",
            "swap": "the {old} for the one with {new}",
            "order_address": "Please change the shipping address of order {order} to {address}.",
            "user_address": "Please change my default address to {address}.",
            "payment": "Please change the payment method of order {order} to my {payment}.",
        },
    ),
    "bare": (
        lambda options: ", ".join(options.values()),
        {
            "whole": "{request} You can find me under {email}",
            "cancel": "cancel {order}, {reason}.",
            "return": "sending back {items} from {order}, money to my {payment} please.",
            "exchange": "Got {order} and need to swap {items}, and put any difference on my {payment}.",
            "modify": "Can you modify {order} before it ships? Switch {items}, and charge my {payment}.",
            "swap": "my {old} to {new}",
            "order_address": "{order} needs to go to {address} instead.",
            "user_address": "I moved, the address on my account should be {address}.",
            "payment": "I would rather pay for {order} with my {payment}.",
        },
    ),
}


def describe_payment(method: Record) -> str:
    if method["source"] == "credit_card":
        return f"{method['brand']} card ending in {method['last_four']}"
    return str(method["source"]).replace("_", " ")


def describe_items(shop: Shop, order: Record, arguments: Record, wording: str) -> str:
    give_options, sentences = WORDINGS[wording]
    described = []
    for place, item_id in enumerate(arguments["item_ids"]):
        item = next(item for item in order["items"] if item["item_id"] == item_id)
        has_namesake = any(other["name"] == item["name"] and other != item for other in order["items"])
        name = f"{item['name']} ({give_options(item['options'])})" if has_namesake else item["name"]
        if "new_item_ids" in arguments:
            variant = shop.get("product", item["product_id"])["variants"][arguments["new_item_ids"][place]]
            name = sentences["swap"].format(old=name, new=give_options(variant["options"]))
        described.append(name)
    return " and ".join(described)


def message_for(shop: Shop, write: Record, wording: str) -> str:
    name, arguments, sentences = write["name"], write["arguments"], WORDINGS[wording][1]
    order = shop.get("order", arguments["order_id"]) if "order_id" in arguments else {}
    user = shop.get("user", arguments.get("user_id") or order["user_id"])
    blanks = {"order": order.get("order_id"), "reason": arguments.get("reason")}
    if "payment_method_id" in arguments:
        blanks["payment"] = describe_payment(user["payment_methods"][arguments["payment_method_id"]])
    if "item_ids" in arguments:
        blanks["items"] = describe_items(shop, order, arguments, wording)
    if "zip" in arguments:
        parts = [arguments["address1"], arguments["address2"], arguments["city"]]
        blanks["address"] = ", ".join([*filter(None, parts), f"{arguments['state']} {arguments['zip']}"])
    kinds = {
        "modify_pending_order_address": "order_address",
        "modify_user_address": "user_address",
        "modify_pending_order_payment": "payment",
    }
    request = sentences[kinds.get(name, name.split("_")[0])].format(**blanks)
    return sentences["whole"].format(email=user["email"], request=request)


def comparable(write: Record) -> Record:
    """The order of the items does not matter."""
    arguments = dict(write["arguments"])
    olds = arguments.pop("item_ids", [])
    pairs = sorted(zip(olds, arguments.pop("new_item_ids", olds), strict=True))
    return {"name": write["name"], "pairs": pairs, **arguments}


def gold_writes(tasks: Path) -> Iterator[Record]:
    for line in tasks.read_text().splitlines():
        yield from (action for action in json.loads(line)["actions"] if action["name"].startswith(WRITE_VERBS))


def play(server: str, shop: Shop, name: str, write: Record, wording: str) -> tuple[str, list[str]]:
    fetch(f"{shop.url}/reset", {})
    text, transcript = message_for(shop, write, wording), []
    for _ in range(1 + MOST_YESES):
        replies = fetch(f"{server}/v1/conversations/{name}/messages", {"text": text})["replies"]
        transcript += [f"> {text}", *(reply["text"] for reply in replies)]
        text = "yes"
    made = [comparable(each) for each in fetch(f"{shop.url}/writes")]
    return "right" if made == [comparable(write)] else "wrong" if made else "none", transcript


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baton")
    parser.add_argument("shop_url")
    parser.add_argument("--tasks", type=Path, required=True)
    parser.add_argument("--show-misses", action="store_true")
    arguments = parser.parse_args()
    shop, counts = Shop(arguments.shop_url), Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([arguments.baton, "init", "--sample", "shop", folder], check=True, capture_output=True)
        command = [arguments.baton, "serve", "--config", folder, "--listen", "127.0.0.1:0"]
        settings = {**os.environ, "SHOP_URL": shop.url, "BATON_DATABASE": f"sqlite://{folder}/baton.db"}
        with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            try:
                assert process.stdout is not None
                server = process.stdout.readline().decode().split()[-1]
                for number, write in enumerate(gold_writes(arguments.tasks)):
                    for wording in WORDINGS:
                        verdict, transcript = play(server, shop, f"{wording}{number}", write, wording)
                        counts[wording, verdict] += 1
                        if arguments.show_misses and verdict != "right":
                            print(verdict, json.dumps(write), *transcript, "", sep="\n")
            finally:
                process.terminate()
    for wording in WORDINGS:
        right, wrong, none = (counts[wording, verdict] for verdict in ("right", "wrong", "none"))
        print(f"{wording}: {right} right ({right / (right + wrong + none):.1%}), {wrong} wrong, {none} with no write")


if __name__ == "__main__":
    main()
