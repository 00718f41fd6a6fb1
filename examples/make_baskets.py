"""Make the baskets of an imaginary corner shop, one a line.

    python examples/make_baskets.py > examples/baskets.csv

Each customer comes on one or more errands, and buys each of an errand's products with its own chance.
Staples and impulse buys go on top. That gives what real tills give: a few products that are everywhere,
a long tail, and groups that sell together.
"""

import argparse
import random
import sys

# An errand: how often it is chosen, and the chance of each product on it.
ERRANDS = {
    "breakfast": (20, {"bread": 0.8, "butter": 0.55, "milk": 0.45, "eggs": 0.4, "strawberry jam": 0.25}),
    "coffee": (13, {"coffee": 0.92, "milk": 0.6, "sugar": 0.25, "croissants": 0.3, "coffee filters": 0.15}),
    "cereal": (9, {"cereal": 0.85, "milk": 0.8, "bananas": 0.4, "yogurt": 0.3, "orange juice": 0.25}),
    "sandwiches": (9, {"bread": 0.85, "ham": 0.65, "cheddar": 0.6, "butter": 0.3, "mustard": 0.15}),
    "pasta": (9, {"spaghetti": 0.9, "tomato sauce": 0.75, "parmesan": 0.45, "garlic": 0.3, "red wine": 0.2}),
    "salad": (8, {"lettuce": 0.75, "tomatoes": 0.8, "cucumber": 0.55, "feta": 0.3, "olive oil": 0.2}),
    "fruit": (8, {"apples": 0.7, "bananas": 0.65, "oranges": 0.4, "grapes": 0.3, "yogurt": 0.25}),
    "match night": (6, {"beer": 0.85, "crisps": 0.7, "frozen pizza": 0.4, "peanuts": 0.3, "cola": 0.25}),
    "tea": (5, {"tea": 0.9, "biscuits": 0.6, "milk": 0.35, "honey": 0.2, "lemons": 0.2}),
    "baking": (4, {"flour": 0.9, "sugar": 0.7, "eggs": 0.7, "butter": 0.65, "baking powder": 0.35}),
    "curry": (4, {"rice": 0.8, "chicken": 0.7, "curry paste": 0.7, "coconut milk": 0.55, "onions": 0.4}),
    "tacos": (3, {"tortillas": 0.9, "minced beef": 0.7, "salsa": 0.65, "avocados": 0.45, "cheddar": 0.35}),
    "baby": (3, {"nappies": 0.85, "baby wipes": 0.7, "baby food": 0.45, "beer": 0.2}),
    "cleaning": (3, {"dish soap": 0.65, "sponges": 0.5, "bin bags": 0.45, "paper towels": 0.45}),
    "drinks": (2, {"gin": 0.75, "tonic water": 0.9, "lemons": 0.55, "ice": 0.35}),
}

# The chance of each product in any basket, whatever the errand.
EXTRAS = {
    "milk": 0.08,
    "chocolate": 0.08,
    "bread": 0.06,
    "sparkling water": 0.06,
    "bananas": 0.05,
    "potatoes": 0.05,
    "onions": 0.04,
    "toilet paper": 0.04,
    "carrots": 0.035,
    "cola": 0.03,
    "ice cream": 0.025,
    "newspaper": 0.025,
    "red wine": 0.02,
    "cat food": 0.015,
    "toothpaste": 0.012,
    "flowers": 0.01,
    "batteries": 0.005,
}


def make_basket(chance: random.Random) -> list[str]:
    weights, lists = zip(*ERRANDS.values(), strict=True)
    errands = chance.choices(lists, weights, k=chance.choices([1, 2, 3], [65, 27, 8])[0])
    bought = {name for products in [*errands, EXTRAS] for name, p in products.items() if chance.random() < p}
    return sorted(sorted(bought), key=lambda _: chance.random()) or make_basket(chance)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write a shop's baskets to standard output.")
    parser.add_argument("--baskets", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    sys.stdout.writelines(",".join(make_basket(chance)) + "\n" for _ in range(arguments.baskets))


if __name__ == "__main__":
    main()
