"""The least that PyFIM needs to go from a file to its result: FILE COUNT. Streaming spares it a list."""

import sys

import fim

with open(sys.argv[1]) as file:
    print(len(fim.fpgrowth(map(str.split, file), target="s", supp=-int(sys.argv[2]), report="a")))
