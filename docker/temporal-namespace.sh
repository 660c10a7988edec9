#!/bin/sh
# Gives the server at TEMPORAL_ADDRESS the namespace TEMPORAL_NAMESPACE, with Ynuo's search attributes. Safe to repeat.
set -eu

# The server listens before it serves, and its parts learn of a new namespace some seconds apart.
patiently() {
  tries=0
  until "$@"; do
    tries=$((tries + 1))
    [ "$tries" -lt 90 ] || exit 1
    sleep 1
  done
}

create_namespace() {
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 ||
    temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 720h
}

patiently create_namespace
patiently temporal operator search-attribute create --namespace "$TEMPORAL_NAMESPACE" \
  --name YnuoAgent --type Keyword --name YnuoState --type Keyword --name YnuoPrincipal --type Keyword
