#!/bin/sh
# Makes the pictures of the views with the neartie on PATH. Usage: pictures.sh FOLDER
set -e
out=$1
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# VIEW, flags for the export, then the command that makes the exploration.
picture() {
    view=$1 flags=$2
    shift 2
    neartie "$@" --seed 7 --server-seed 1 --save "$work/$view.json" > /dev/null
    neartie export "$work/$view.json" --view "$view" $flags --force -o "$out/$view.svg"
}

picture explore "--size 80x24" compare "I sat on the" -n 1 --runs 1 -t 0.8 -k 40 -p 0.9
picture tree "--size 100x30" ties "The tour went on for"
picture compare "--size 100x32 --theme light" compare "The library is a good place to" --runs 2 -k 40 --beams 4
picture repeat "--size 100x24 --busy" generate "Tell me about Richard Feynman" -n 1 -t 0
