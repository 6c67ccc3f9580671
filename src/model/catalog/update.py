"""Prints models.tsv from LiteLLM's table of prices and context windows.

Usage: update.py model_prices_and_context_window.json > models.tsv
"""

import json
import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

PROVIDERS = {name: name for name in ("anthropic", "openai", "gemini", "deepseek", "groq", "mistral")}
PROVIDERS["bedrock_converse"] = "bedrock"
RATES = (
    "input_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "output_cost_per_token",
)
NOT_FOR_CHAT = re.compile(r"audio|tts|lyria|genie|guard|robotics|search|container|^ft:")
BEDROCK_KEPT = re.compile(r"(global|us|eu)\.(anthropic|amazon|openai)\.|openai\.")


def rates(model: dict[str, Any], suffix: str) -> list[str]:
    found = (model.get(rate + suffix) or model.get(rate) for rate in RATES)
    return [f"{rate * 1e6:.6g}" if rate else "-" for rate in found]


def row(model: dict[str, Any]) -> list[str]:
    cells = [str(model.get(limit) or "-") for limit in ("max_input_tokens", "max_output_tokens")]
    cells += rates(model, "")
    for field in model:
        if tier := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", field):
            return [*cells, f"{tier[2]}000", *rates(model, tier[1])]
    return cells


def main(source: str) -> None:
    today = datetime.now(UTC).date().isoformat()
    rows: dict[str, list[str]] = {}
    for name, model in json.loads(Path(source).read_text()).items():
        provider = PROVIDERS.get(model.get("litellm_provider"))
        if not provider or model.get("mode") not in ("chat", "responses") or NOT_FOR_CHAT.search(name):
            continue
        if model.get("deprecation_date", today) >= today and (provider != "bedrock" or BEDROCK_KEPT.match(name)):
            rows[f"{provider}:{name.removeprefix(provider + '/')}"] = row(model)
    print(f"# As of {today}, from LiteLLM's table (MIT licence). Written by update.py.")
    print("# model, window, longest reply, dollars per million tokens (input, cached, cache write, output),")
    print("# then any prompt length above which other prices apply, and those prices.")
    for name in sorted(rows):
        print(name, *rows[name], sep="\t")


if __name__ == "__main__":
    main(sys.argv[1])
