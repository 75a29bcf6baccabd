id: fix-free-slots
category: fix
prompt: |
  The room finder offered a slot at 11:00 although the room was booked for a workshop from 9:00 to 13:00. It seems to
  happen when a short booking lies inside a long one. Please make `free_slots` do what its docstring says.
files:
  Makefile: ".PHONY: test\ntest:\n\tpython3 -B -m unittest -q\n"
  slots.py: |
    def free_slots(bookings, opens, closes):
        """Return the free (start, end) periods between `opens` and `closes`, in order.

        Bookings are (start, end) pairs in any order. They may overlap, and may lie partly or wholly outside the opening
        hours. No returned period is empty or reaches outside the opening hours. The caller's list is left as it is.
        """
        bookings.sort()
        free = []
        cursor = opens
        for start, end in bookings:
            if start > cursor:
                free.append((cursor, start))
            cursor = end
        if cursor < closes:
            free.append((cursor, closes))
        return free
  test_slots.py: |
    import unittest

    from slots import free_slots


    class FreeSlotsTest(unittest.TestCase):
        def test_gaps(self):
            self.assertEqual(free_slots([(14, 15), (9, 10)], 8, 18), [(8, 9), (10, 14), (15, 18)])

        def test_booking_inside_another(self):
            self.assertEqual(free_slots([(9, 13), (10, 11)], 8, 18), [(8, 9), (13, 18)])

        def test_evening_booking(self):
            self.assertEqual(free_slots([(19, 21)], 8, 18), [(8, 18)])
scoring:
  type: command
  command: python3 -B -m unittest -q hidden_test
  files:
    hidden_test.py: |
      import unittest

      from slots import free_slots


      class FreeSlotsTest(unittest.TestCase):
          def test_gaps(self):
              self.assertEqual(free_slots([(14, 15), (9, 10)], 8, 18), [(8, 9), (10, 14), (15, 18)])

          def test_booking_inside_another(self):
              self.assertEqual(free_slots([(9, 13), (10, 11)], 8, 18), [(8, 9), (13, 18)])

          def test_evening_booking(self):
              self.assertEqual(free_slots([(19, 21)], 8, 18), [(8, 18)])

          def test_outside_the_hours(self):
              self.assertEqual(free_slots([(5, 6)], 8, 18), [(8, 18)])
              self.assertEqual(free_slots([(7, 9), (17, 20)], 8, 18), [(9, 17)])
              self.assertEqual(free_slots([(19, 20), (21, 22)], 8, 18), [(8, 18)])
              self.assertEqual(free_slots([(16, 18), (20, 22)], 8, 18), [(8, 16)])

          def test_full_and_empty_days(self):
              self.assertEqual(free_slots([(8, 12), (12, 18), (9, 10)], 8, 18), [])
              self.assertEqual(free_slots([], 8, 18), [(8, 18)])

          def test_list_is_left_alone(self):
              bookings = [(14, 15), (9, 10)]
              free_slots(bookings, 8, 18)
              self.assertEqual(bookings, [(14, 15), (9, 10)])
fixture_calls:
  - {name: read_file, arguments: {path: slots.py}}
  - name: edit_file
    arguments:
      path: slots.py
      old_text: |2-
            bookings.sort()
            free = []
            cursor = opens
            for start, end in bookings:
                if start > cursor:
                    free.append((cursor, start))
                cursor = end
      new_text: |2-
            free = []
            cursor = opens
            for start, end in sorted(bookings):
                if start >= closes:
                    break
                if start > cursor:
                    free.append((cursor, start))
                cursor = max(cursor, end)
fixture_response: |
  A booking inside another moved the cursor backwards. That is fixed, bookings after closing time are ignored, and the
  caller's list is no longer sorted in place.
