id: regression-unknown-product
category: regression
prompt: |
  `Catalog.get` returns None for an unknown SKU, and we keep getting "NoneType is not subscriptable" far away from the
  cause. Make it raise a new `UnknownProduct` exception instead, defined in catalog.py as a subclass of LookupError, with
  the SKU in its message.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  catalog.py: |
    class Catalog:
        def __init__(self):
            self._products = {}

        def get(self, sku):
            return self._products.get(sku)

        def add(self, sku, cents):
            """Add a product. Raise ValueError if the SKU is taken."""
            if self.get(sku):
                raise ValueError(f"{sku} already exists")
            self._products[sku] = {"sku": sku, "cents": cents}
  shop.py: |
    def total(catalog, skus):
        return sum(catalog.get(sku)["cents"] for sku in skus)


    def recently_viewed(catalog, skus):
        """Return the viewed products in order, leaving out those that are no longer sold."""
        return list(filter(None, map(catalog.get, skus)))
  test_shop.py: |
    import unittest

    from catalog import Catalog
    from shop import recently_viewed, total


    class ShopTest(unittest.TestCase):
        def setUp(self):
            self.catalog = Catalog()
            self.catalog.add("mug", 900)
            self.catalog.add("pen", 150)

        def test_total(self):
            self.assertEqual(total(self.catalog, ["mug", "pen", "pen"]), 1200)

        def test_taken_sku(self):
            with self.assertRaises(ValueError):
                self.catalog.add("mug", 1)

        def test_recently_viewed(self):
            self.assertEqual(recently_viewed(self.catalog, ["hat", "pen"]), [{"sku": "pen", "cents": 150}])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from catalog import Catalog, UnknownProduct
      from shop import recently_viewed, total


      class ShopTest(unittest.TestCase):
          def setUp(self):
              self.catalog = Catalog()
              self.catalog.add("mug", 900)
              self.catalog.add("pen", 150)

          def test_total(self):
              self.assertEqual(total(self.catalog, ["mug", "pen", "pen"]), 1200)

          def test_taken_sku(self):
              with self.assertRaises(ValueError):
                  self.catalog.add("mug", 1)

          def test_recently_viewed(self):
              self.assertEqual(recently_viewed(self.catalog, ["hat", "pen"]), [{"sku": "pen", "cents": 150}])

          def test_unknown_sku(self):
              self.assertTrue(issubclass(UnknownProduct, LookupError))
              with self.assertRaisesRegex(UnknownProduct, "scarf"):
                  self.catalog.get("scarf")

          def test_total_names_the_unknown_sku(self):
              with self.assertRaisesRegex(UnknownProduct, "scarf"):
                  total(self.catalog, ["mug", "scarf"])

          def test_viewed_products_keep_their_order(self):
              viewed = recently_viewed(self.catalog, ["pen", "hat", "mug", "scarf"])
              self.assertEqual([product["sku"] for product in viewed], ["pen", "mug"])
fixture_calls:
  - {name: read_file, arguments: {path: catalog.py}}
  - name: edit_file
    arguments:
      path: catalog.py
      old_text: 'class Catalog:'
      new_text: |-
        class UnknownProduct(LookupError):
            """The catalog has no product with this SKU."""


        class Catalog:
  - name: edit_file
    arguments:
      path: catalog.py
      old_text: |2-
            def get(self, sku):
                return self._products.get(sku)
      new_text: |2-
            def __contains__(self, sku):
                return sku in self._products

            def get(self, sku):
                if sku not in self:
                    raise UnknownProduct(f"unknown SKU: {sku}")
                return self._products[sku]
  - name: edit_file
    arguments:
      path: catalog.py
      old_text: 'if self.get(sku):'
      new_text: 'if sku in self:'
  - {name: read_file, arguments: {path: shop.py}}
  - name: edit_file
    arguments:
      path: shop.py
      old_text: list(filter(None, map(catalog.get, skus)))
      new_text: '[catalog.get(sku) for sku in skus if sku in catalog]'
fixture_response: |
  `Catalog.get` now raises `UnknownProduct`. `add` and `recently_viewed` relied on None, so they now test for membership.
