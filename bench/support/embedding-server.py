"""Serves a small sentence embedding model at http://127.0.0.1:PORT/v1/embeddings, for the benchmarks.

    python3 -m venv /tmp/embeddings
    /tmp/embeddings/bin/pip install onnxruntime 'tokenizers<1' huggingface_hub numpy
    /tmp/embeddings/bin/python bench/support/embedding-server.py --port 8091

The model is downloaded from Hugging Face on the first run.
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--model", default="Xenova/all-MiniLM-L6-v2", help="a mean-pooled BERT with onnx/model.onnx")
parser.add_argument("--port", type=int, default=8091)
options = parser.parse_args()

tokenizer = Tokenizer.from_file(hf_hub_download(options.model, "tokenizer.json"))
tokenizer.enable_truncation(256)
tokenizer.no_padding()
settings = onnxruntime.SessionOptions()
settings.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(options.model, "onnx/model.onnx"), settings)


def embed(ids):
    row = numpy.array([ids], dtype=numpy.int64)
    inputs = {"input_ids": row, "attention_mask": numpy.ones_like(row), "token_type_ids": numpy.zeros_like(row)}
    vector = session.run(None, inputs)[0][0].mean(axis=0)
    return (vector / numpy.linalg.norm(vector)).tolist()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/v1/embeddings":
            return self.send_error(404)
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        encoded = [tokenizer.encode(text).ids for text in ([texts] if isinstance(texts, str) else texts)]
        tokens = sum(map(len, encoded))
        reply = {
            "object": "list",
            "model": options.model,
            "data": [{"object": "embedding", "index": at, "embedding": embed(ids)} for at, ids in enumerate(encoded)],
            "usage": {"prompt_tokens": tokens, "total_tokens": tokens},
        }
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
print(f"Serving {options.model} at http://127.0.0.1:{server.server_port}/v1", flush=True)
server.serve_forever()
