//! As much of JSON as it takes to read cargo.

use std::ops::Index;
use std::path::Path;

#[derive(Debug, PartialEq)]
pub(crate) enum Json {
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
    /// A number, a truth value, null, or a field that is absent. None of them is needed.
    Other,
}

impl Json {
    pub fn parse(text: &str) -> Option<Self> {
        let mut parser = Parser { rest: text };
        let value = parser.value()?;
        parser.rest.trim().is_empty().then_some(value)
    }

    /// Returns the string, or an empty one for any other value.
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            _ => "",
        }
    }

    pub fn path(&self) -> &Path {
        Path::new(self.text())
    }

    /// Returns the array's items, or none for any other value.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::Array(items) => items,
            _ => &[],
        }
    }
}

impl Index<&str> for Json {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        let Self::Object(fields) = self else {
            return &Self::Other;
        };
        let field = fields.iter().find(|(name, _)| name == key);
        field.map_or(&Self::Other, |(_, value)| value)
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn eat(&mut self, token: char) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(token)?;
        Some(())
    }

    fn take(&mut self, bytes: usize) -> Option<&str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    fn value(&mut self) -> Option<Json> {
        if self.eat('"').is_some() {
            self.string().map(Json::Text)
        } else if self.eat('[').is_some() {
            self.list(']', Self::value).map(Json::Array)
        } else if self.eat('{').is_some() {
            self.list('}', Self::field).map(Json::Object)
        } else {
            let word = self.rest.trim_start();
            self.rest = word.trim_start_matches(|c: char| c.is_alphanumeric() || "+-.".contains(c));
            (self.rest.len() < word.len()).then_some(Json::Other)
        }
    }

    fn list<T>(&mut self, end: char, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.eat(end).is_none() {
            if !items.is_empty() {
                self.eat(',')?;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    fn field(&mut self) -> Option<(String, Json)> {
        self.eat('"')?;
        let name = self.string()?;
        self.eat(':')?;
        Some((name, self.value()?))
    }

    /// Reads from after the opening quote.
    fn string(&mut self) -> Option<String> {
        let mut text = String::new();
        loop {
            text += self.take(self.rest.find(['"', '\\'])?)?;
            if self.take(1)? == "\"" {
                return Some(text);
            }
            text.push(match self.take(1)? {
                "b" => '\x08',
                "f" => '\x0c',
                "n" => '\n',
                "r" => '\r',
                "t" => '\t',
                // Cargo writes only control characters so, and never a surrogate pair.
                "u" => char::from_u32(u32::from_str_radix(self.take(4)?, 16).ok()?)?,
                other => other.chars().next()?,
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_nested_values_and_escapes() {
        let json =
            Json::parse(r#"{"n": -1.5e3, "a": [null, {"s": "é\"\\\n\u001b"}, []]}"#).unwrap();
        assert_eq!(json["a"].items()[1]["s"].text(), "é\"\\\n\x1b");
        assert_eq!(json["absent"]["too"], Json::Other);
    }

    #[test]
    fn refuses_what_is_not_json() {
        for text in ["", "two words", "[1 2]", "{\"a\"}", "\"open", "[1,"] {
            assert_eq!(Json::parse(text), None, "{text}");
        }
    }
}
