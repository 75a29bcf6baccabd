//! Splits RTF into its groups, control words and text.

pub enum Token<'a> {
    Open,
    Close,
    /// A control word or a control symbol, and its number.
    Control(&'a [u8], Option<i32>),
    /// One byte of text, in the code page of the current font.
    Byte(u8),
}

pub struct Tokens<'a>(pub &'a [u8]);

impl<'a> Tokens<'a> {
    fn take(&mut self, count: usize) -> &'a [u8] {
        self.0.split_off(..count.min(self.0.len())).unwrap_or_default()
    }

    fn take_while(&mut self, is_wanted: impl Fn(usize, u8) -> bool) -> &'a [u8] {
        self.take(self.0.iter().enumerate().take_while(|(index, byte)| is_wanted(*index, **byte)).count())
    }

    fn control(&mut self) -> Token<'a> {
        let word = self.take_while(|_, byte| byte.is_ascii_alphabetic());
        if word.is_empty() {
            return match self.take(1) {
                b"'" => {
                    let code = str::from_utf8(self.take(2)).ok().and_then(|code| u8::from_str_radix(code, 16).ok());
                    Token::Byte(code.unwrap_or(b'?'))
                }
                [byte @ (b'\\' | b'{' | b'}')] => Token::Byte(*byte),
                b"\r" | b"\n" => Token::Control(b"par", None),
                symbol => Token::Control(symbol, None),
            };
        }

        let digits = self.take_while(|index, byte| byte.is_ascii_digit() || (index == 0 && byte == b'-'));
        let number = str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i32>().ok());
        self.0 = self.0.strip_prefix(b" ").unwrap_or(self.0);
        if word == b"bin" {
            self.take(number.and_then(|length| length.try_into().ok()).unwrap_or(0));
        }
        Token::Control(word, number)
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.take_while(|_, byte| matches!(byte, b'\r' | b'\n' | 0));
        Some(match *self.take(1).first()? {
            b'{' => Token::Open,
            b'}' => Token::Close,
            b'\\' => self.control(),
            byte => Token::Byte(byte),
        })
    }
}
