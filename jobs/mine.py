"""The job for spark-submit. It takes the arguments of `apriori-spark mine`:

spark-submit --master 'local[*]' jobs/mine.py examples/baskets.csv --min-support 1% --output run
"""

import sys

from apriori_spark.cli import main

if __name__ == "__main__":
    main(["mine", *sys.argv[1:]])
