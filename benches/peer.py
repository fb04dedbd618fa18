"""The mem0 and onnxruntime side of the benchmark. Each command prints one JSON object."""

import argparse
import hashlib
import json
import os
import shutil
import socket
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

DIMENSIONS = 384
MAX_TOKENS = 256
WARM_UP = 10
USER = {"user_id": "bench"}


class Embedder:
    """all-MiniLM-L6-v2 in onnxruntime, with the one method that mem0's search calls."""

    def __init__(self, model: Path, tokenizer: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Must be set before onnxruntime starts.
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("PEER_THREADS", "1"))
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        settings = Tokenizer.from_file(tokenizer)
        # The file pads and cuts to 128 tokens.
        settings.padding, settings.truncation = None, Truncation(MAX_TOKENS)
        self.tokenizer = settings.compile()

    def embed(self, text: str, memory_action: str | None = None) -> Any:
        ids = np.array([self.tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = self.session.run(["last_hidden_state"], inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)


def lines(path: Path) -> list[str]:
    # Split as bytes: text would also split at Unicode separators and fall out of step with the vectors.
    return [line.decode() for line in path.read_bytes().removesuffix(b"\n").split(b"\n")]


def open_store(store: Path, dummy: socket.socket) -> Any:
    # mem0 reads these two on import, and an OpenRouter key would override the address below.
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(store))
    os.environ.pop("OPENROUTER_API_KEY", None)
    from mem0 import Memory

    # mem0 always builds OpenAI clients. Nothing listens on this port, so a stray call fails on this machine.
    dummy.bind(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{dummy.getsockname()[1]}/v1"
    openai = {"provider": "openai", "config": {"api_key": "dummy", "openai_base_url": address}}
    # The vectors have unit length, so the inner product is the cosine.
    faiss = {"path": str(store / "faiss"), "embedding_model_dims": DIMENSIONS, "distance_strategy": "inner_product"}
    return Memory.from_config(
        {"llm": openai, "embedder": openai, "vector_store": {"provider": "faiss", "config": faiss}}
    )


def load(memory: Any, folder: Path) -> int:
    vectors = np.fromfile(folder / "vectors.i8", dtype=np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    now = datetime.now(UTC).isoformat()
    shared = {**USER, "created_at": now, "updated_at": now}
    # The fields that Memory.add writes, in one insert: it would save the whole store after every text.
    payloads = [
        {**shared, "data": text, "text_lemmatized": text, "hash": hashlib.md5(text.encode()).hexdigest()}
        for text in lines(folder / "texts.txt")
    ]
    memory.vector_store.insert(vectors, payloads)
    return int(memory.vector_store.index.ntotal)


def search(memory: Any, question: str) -> list[Any]:
    # No threshold, so that every question gets its top 10.
    hits: list[Any] = memory.search(question, top_k=10, filters=USER, threshold=0.0)["results"]
    if not hits:  # mem0 opens a missing or damaged store as an empty one, which would time as very fast.
        raise SystemExit(f"mem0 found nothing for {question!r}; run `load` first")
    return hits


def milliseconds(work: Callable[[str], object], questions: list[str]) -> list[float]:
    times = []
    for question in questions[:WARM_UP] + questions:
        start = time.perf_counter()
        work(question)
        times.append((time.perf_counter() - start) * 1000)
    return times[-len(questions) :]


def run(command: str, folder: Path, model: Path, tokenizer: Path) -> dict[str, object]:
    if command == "embed":
        return {"embed_ms": milliseconds(Embedder(model, tokenizer).embed, lines(folder / "questions.txt"))}
    store = folder / "mem0"
    if command == "load" and store.exists():
        shutil.rmtree(store)
    with socket.socket() as dummy:
        memory = open_store(store, dummy)
        if command == "load":
            return {"memories": load(memory, folder)}
        memory.embedding_model = Embedder(model, tokenizer)
        questions = lines(folder / "questions.txt")
        if command == "first":
            return {"hits": len(search(memory, questions[0]))}
        return {"search_ms": milliseconds(lambda question: search(memory, question), questions)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["load", "search", "first", "embed"])
    parser.add_argument("folder", type=Path, help="holds texts.txt, vectors.i8 and questions.txt")
    parser.add_argument("model", type=Path, help="the ONNX file")
    parser.add_argument("tokenizer", type=Path, help="its tokenizer.json")
    print(json.dumps(run(**vars(parser.parse_args()))))
