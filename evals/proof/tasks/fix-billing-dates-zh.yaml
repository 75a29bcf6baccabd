id: fix-billing-dates-zh
category: fix
prompt: 有用户在 1 月 31 日开通了按月订阅，生成扣款计划时直接抛了 ValueError。请修复，扣款日的规则见代码里的说明。
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  dates.py: |
    def add_months(day, months):
        """返回 months 个月之后的同一天，months 可以是负数。目标月份没有这一天时，取该月的最后一天。"""
        month = day.month + months
        return day.replace(year=day.year + month // 12, month=month % 12)
  billing.py: |
    from dates import add_months


    def schedule(start, count, every=1):
        """返回前 count 个扣款日。第一次在开通当天扣款，之后每隔 every 个月扣一次。

        扣款日始终以开通日的号数为准。某个月没有这一天就在月底扣，但不影响以后的月份。
        """
        days = []
        day = start
        for _ in range(count):
            days.append(day)
            day = add_months(day, every)
        return days
  test_billing.py: |
    import unittest
    from datetime import date

    from billing import schedule
    from dates import add_months


    class BillingTest(unittest.TestCase):
        def test_middle_of_the_month(self):
            self.assertEqual(schedule(date(2023, 3, 15), 2), [date(2023, 3, 15), date(2023, 4, 15)])

        def test_end_of_the_month(self):
            self.assertEqual(schedule(date(2023, 1, 31), 3), [date(2023, 1, 31), date(2023, 2, 28), date(2023, 3, 31)])

        def test_december(self):
            self.assertEqual(add_months(date(2023, 11, 5), 1), date(2023, 12, 5))
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest
      from datetime import date

      from billing import schedule
      from dates import add_months


      class BillingTest(unittest.TestCase):
          def test_middle_of_the_month(self):
              self.assertEqual(schedule(date(2023, 3, 15), 2), [date(2023, 3, 15), date(2023, 4, 15)])

          def test_end_of_the_month(self):
              self.assertEqual(schedule(date(2023, 1, 31), 3), [date(2023, 1, 31), date(2023, 2, 28), date(2023, 3, 31)])

          def test_december(self):
              self.assertEqual(add_months(date(2023, 11, 5), 1), date(2023, 12, 5))

          def test_across_years(self):
              self.assertEqual(add_months(date(2023, 12, 31), 2), date(2024, 2, 29))
              self.assertEqual(add_months(date(2023, 12, 1), 12), date(2024, 12, 1))
              self.assertEqual(add_months(date(2024, 1, 31), -1), date(2023, 12, 31))
              self.assertEqual(add_months(date(2024, 3, 31), -13), date(2023, 2, 28))

          def test_quarterly(self):
              self.assertEqual(schedule(date(2023, 11, 30), 3, 3), [date(2023, 11, 30), date(2024, 2, 29), date(2024, 5, 30)])

          def test_leap_day(self):
              self.assertEqual([day.day for day in schedule(date(2024, 2, 29), 5, 12)], [29, 28, 28, 28, 29])

          def test_no_payments(self):
              self.assertEqual(schedule(date(2023, 1, 31), 0), [])
fixture_calls:
  - {name: read_file, arguments: {path: dates.py}}
  - name: write_file
    arguments:
      path: dates.py
      content: |
        from calendar import monthrange


        def add_months(day, months):
            """返回 months 个月之后的同一天，months 可以是负数。目标月份没有这一天时，取该月的最后一天。"""
            year, index = divmod(day.year * 12 + day.month - 1 + months, 12)
            month = index + 1
            return day.replace(year=year, month=month, day=min(day.day, monthrange(year, month)[1]))
  - {name: read_file, arguments: {path: billing.py}}
  - name: edit_file
    arguments:
      path: billing.py
      old_text: |2-
            days = []
            day = start
            for _ in range(count):
                days.append(day)
                day = add_months(day, every)
            return days
      new_text: '    return [add_months(start, number * every) for number in range(count)]'
fixture_response: '`add_months` 现在能正确处理月底和 12 月。`schedule` 改为每次都从开通日算起，所以短的月份不会影响以后的扣款日。'
