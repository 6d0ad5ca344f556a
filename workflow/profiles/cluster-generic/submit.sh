#!/bin/sh
# Stands in for a scheduler: starts the job script $1 on this machine, and prints an id for it.
set -eu
mkdir -p .snakemake/submitted
"$1" >".snakemake/submitted/$(basename "$1").log" 2>&1 &
echo $!
