"""The least that PyFIM needs to go from a file to its result: FILE COUNT."""

import gc
import sys

import fim

gc.disable()
# It crashes on items that are freed as they stream by. Interned, each costs the list one pointer.
with open(sys.argv[1]) as file:
    baskets = [tuple(map(sys.intern, line.split())) for line in file]
print(len(fim.fpgrowth(baskets, target="s", supp=-int(sys.argv[2]), report="a")))
