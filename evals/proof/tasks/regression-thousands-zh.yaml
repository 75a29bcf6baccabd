id: regression-thousands-zh
category: regression
prompt: 对账单上的大额数字很难读。请给对账单里的金额加上千位分隔符，例如把 1234567.80 显示成 1,234,567.80。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  money.py: |
    def yuan(cents):
        sign = "-" if cents < 0 else ""
        whole, rest = divmod(abs(cents), 100)
        return f"{sign}{whole}.{rest:02d}"
  statement.py: |
    from money import yuan


    def render(entries):
        lines = [f"{name}：{yuan(cents)} 元" for name, cents in entries]
        lines.append(f"合计：{yuan(sum(cents for _, cents in entries))} 元")
        return "\n".join(lines)
  bank.py: |
    import money


    def transfer_line(account, cents):
        """返回银行批量转账文件中的一行。格式由银行规定，不能改动。"""
        return ",".join([account, money.yuan(cents), "CNY"])
  test_money.py: |
    import unittest

    from bank import transfer_line
    from statement import render


    class MoneyTest(unittest.TestCase):
        def test_statement(self):
            self.assertEqual(render([("水费", 4505), ("退款", -5)]), "水费：45.05 元\n退款：-0.05 元\n合计：45.00 元")

        def test_transfer(self):
            self.assertEqual(transfer_line("A001", 250000), "A001,2500.00,CNY")
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from bank import transfer_line
      from statement import render


      class MoneyTest(unittest.TestCase):
          def test_statement(self):
              self.assertEqual(render([("水费", 4505), ("退款", -5)]), "水费：45.05 元\n退款：-0.05 元\n合计：45.00 元")

          def test_transfer(self):
              self.assertEqual(transfer_line("A001", 250000), "A001,2500.00,CNY")

          def test_large_amounts(self):
              self.assertEqual(
                  render([("货款", 123456780), ("退款", -100000)]),
                  "货款：1,234,567.80 元\n退款：-1,000.00 元\n合计：1,233,567.80 元",
              )

          def test_only_the_total_is_large(self):
              self.assertEqual(render([("房租", 99999), ("利息", 1)]), "房租：999.99 元\n利息：0.01 元\n合计：1,000.00 元")

          def test_large_transfer(self):
              self.assertEqual(transfer_line("B002", 123456780), "B002,1234567.80,CNY")
fixture_calls:
  - {name: read_file, arguments: {path: money.py}}
  - name: edit_file
    arguments:
      path: money.py
      old_text: 'def yuan(cents):'
      new_text: 'def yuan(cents, grouped=False):'
  - name: edit_file
    arguments:
      path: money.py
      old_text: '    return f"{sign}{whole}.{rest:02d}"'
      new_text: |2-
            digits = f"{whole:,}" if grouped else str(whole)
            return f"{sign}{digits}.{rest:02d}"
  - {name: read_file, arguments: {path: statement.py}}
  - name: edit_file
    arguments:
      path: statement.py
      old_text: yuan(cents)
      new_text: yuan(cents, grouped=True)
  - name: edit_file
    arguments:
      path: statement.py
      old_text: in entries))}
      new_text: in entries), grouped=True)}
fixture_response: 对账单的各行和合计都加上了千位分隔符。银行转账文件也用到 `yuan`，它的格式保持不变。
