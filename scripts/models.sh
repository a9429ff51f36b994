#!/usr/bin/env bash
# Writes the clients' models from an OpenAPI document. Usage: models.sh OPENAPI_JSON PYTHON_FILE TYPESCRIPT_FILE
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/.tools/python/bin:$PWD/node_modules/.bin:$PATH

datamodel-codegen --input "$1" --input-file-type openapi --output "$2" --output-model-type typing.TypedDict \
	--target-python-version 3.11 --enum-field-as-literal all --no-use-closed-typed-dict --formatters builtin \
	--custom-file-header '"""Generated from the OpenAPI document by scripts/models.sh. Do not edit."""'
ruff check --quiet --fix-only --config sdk/python/pyproject.toml "$2"
ruff format --quiet --config sdk/python/pyproject.toml "$2"
openapi-typescript "$1" --output "$3" --default-non-nullable=false
