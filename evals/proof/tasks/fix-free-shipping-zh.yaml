id: fix-free-shipping-zh
category: fix
tags: [easy]
prompt: 订单金额正好是 99 元时应该包邮，现在却收了 8 元运费。请修复 shipping.py。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  shipping.py: |
    def fee(amount):
        """订单满 99 元（含 99 元）包邮，否则运费为 8 元。"""
        if amount > 99:
            return 0
        return 8
  test_shipping.py: |
    import unittest

    from shipping import fee


    class FeeTest(unittest.TestCase):
        def test_small_order(self):
            self.assertEqual(fee(20), 8)

        def test_threshold(self):
            self.assertEqual(fee(99), 0)
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from shipping import fee


      class FeeTest(unittest.TestCase):
          def test_small_order(self):
              self.assertEqual(fee(20), 8)

          def test_threshold(self):
              self.assertEqual(fee(99), 0)

          def test_around_the_threshold(self):
              self.assertEqual([fee(amount) for amount in (98, 98.99, 99.01, 500)], [8, 8, 0, 0])
fixture_calls:
  - {name: read_file, arguments: {path: shipping.py}}
  - name: edit_file
    arguments:
      path: shipping.py
      old_text: amount > 99
      new_text: amount >= 99
fixture_response: 判断条件漏掉了等于 99 元的情况，现已改为 `amount >= 99`。
