id: feature-stock-transaction
category: feature
prompt: |
  Add `Stock.transaction()`, a context manager. If its block raises, every change made inside the block is undone,
  including the history, and the exception propagates. Transactions can be nested: a failed inner one undoes only its own
  changes, and a failed outer one undoes everything in it. The listener should hear of changes only once the outermost
  transaction has succeeded, in their order, and never of a change that was undone. Outside a transaction, all stays as it
  is now.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  stock.py: |
    class Stock:
        def __init__(self, listener=lambda sku, change: None):
            self._listener = listener
            self.levels = {}
            self.history = []

        def adjust(self, sku, change):
            """Change a level, record the change and tell the listener. A level can never fall below zero."""
            level = self.levels.get(sku, 0) + change
            if level < 0:
                raise ValueError(f"there is not enough of {sku}")
            self.levels[sku] = level
            self.history.append((sku, change))
            self._listener(sku, change)
  test_stock.py: |
    import unittest

    from stock import Stock


    class StockTest(unittest.TestCase):
        def setUp(self):
            self.heard = []
            self.stock = Stock(lambda sku, change: self.heard.append((sku, change)))
            self.stock.adjust("bolt", 5)

        def test_adjusting(self):
            self.stock.adjust("bolt", -2)
            self.assertEqual(self.stock.levels, {"bolt": 3})
            self.assertEqual(self.stock.history, [("bolt", 5), ("bolt", -2)])
            self.assertEqual(self.heard, self.stock.history)

        def test_shortage(self):
            with self.assertRaises(ValueError):
                self.stock.adjust("bolt", -6)
            self.assertEqual((self.stock.levels, self.heard), ({"bolt": 5}, [("bolt", 5)]))
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from stock import Stock


      class StockTest(unittest.TestCase):
          def setUp(self):
              self.heard = []
              self.stock = Stock(lambda sku, change: self.heard.append((sku, change)))
              self.stock.adjust("bolt", 5)

          def test_adjusting(self):
              self.stock.adjust("bolt", -2)
              self.assertEqual(self.stock.levels, {"bolt": 3})
              self.assertEqual(self.stock.history, [("bolt", 5), ("bolt", -2)])
              self.assertEqual(self.heard, self.stock.history)

          def test_shortage(self):
              with self.assertRaises(ValueError):
                  self.stock.adjust("bolt", -6)
              self.assertEqual((self.stock.levels, self.heard), ({"bolt": 5}, [("bolt", 5)]))

          def check(self, levels, changes):
              self.assertEqual(self.stock.levels, levels)
              self.assertEqual(self.stock.history, [("bolt", 5)] + changes)
              self.assertEqual(self.heard, [("bolt", 5)] + changes)

          def test_success(self):
              with self.stock.transaction():
                  self.stock.adjust("nut", 2)
                  with self.stock.transaction():
                      self.stock.adjust("bolt", -1)
                  self.assertEqual(self.stock.levels, {"bolt": 4, "nut": 2})
                  self.assertEqual(self.heard, [("bolt", 5)])
              with self.stock.transaction():
                  pass
              self.check({"bolt": 4, "nut": 2}, [("nut", 2), ("bolt", -1)])

          def test_inner_failure(self):
              with self.stock.transaction():
                  self.stock.adjust("bolt", -1)
                  with self.assertRaises(ValueError), self.stock.transaction():
                      self.stock.adjust("nut", 2)
                      self.stock.adjust("bolt", -9)
                  self.stock.adjust("bolt", -2)
              self.check({"bolt": 2}, [("bolt", -1), ("bolt", -2)])

          def test_outer_failure(self):
              with self.assertRaises(KeyError), self.stock.transaction():
                  with self.stock.transaction():
                      self.stock.adjust("nut", 2)
                  raise KeyError("stop")
              self.check({"bolt": 5}, [])
              self.stock.adjust("bolt", 1)
              self.check({"bolt": 6}, [("bolt", 1)])
fixture_calls:
  - {name: read_file, arguments: {path: stock.py}}
  - name: edit_file
    arguments:
      path: stock.py
      old_text: 'class Stock:'
      new_text: |-
        from contextlib import contextmanager


        class Stock:
  - name: edit_file
    arguments:
      path: stock.py
      old_text: '        self.history = []'
      new_text: |2-
                self.history = []
                self._depth = 0
  - name: edit_file
    arguments:
      path: stock.py
      old_text: '        self._listener(sku, change)'
      new_text: |2-
                if not self._depth:
                    self._listener(sku, change)

            @contextmanager
            def transaction(self):
                """Undo the block's changes if it raises. The listener waits for the outermost transaction to succeed."""
                levels, start = dict(self.levels), len(self.history)
                self._depth += 1
                try:
                    yield
                except BaseException:
                    self.levels.clear()
                    self.levels.update(levels)
                    del self.history[start:]
                    raise
                finally:
                    self._depth -= 1
                if not self._depth:
                    for sku, change in self.history[start:]:
                        self._listener(sku, change)
fixture_response: |
  I added `Stock.transaction()`. It can be nested, and the listener hears only of changes that the outermost one kept.
