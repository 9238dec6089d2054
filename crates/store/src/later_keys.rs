//! The keys that a later release has stored and this one does not know. During a rolling upgrade they go back
//! into each row that is rewritten.

use std::collections::BTreeMap;

use domain::base::stored::carry_over;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// A table and a row's key.
type Place = (&'static str, String);

#[derive(Clone)]
struct Document {
    stored: Value,
    /// What this release makes of it.
    known: Value,
}

/// By row and column. It is empty unless a later release has written.
#[derive(Clone, Default)]
pub struct LaterKeys(BTreeMap<Place, BTreeMap<String, Document>>);

impl LaterKeys {
    /// Compares the JSON columns of a row as it is stored with those of its `reading`.
    pub fn note(
        &mut self,
        place: impl Fn() -> Place,
        row: &str,
        reading: &impl Serialize,
    ) -> serde_json::Result<()> {
        let reading = serde_json::to_string(reading)?;
        let columns = serde_json::from_str::<BTreeMap<&str, &RawValue>>;
        let stored = columns(row)?;
        for (column, known) in columns(&reading)? {
            let differs = |it: &&&RawValue| it.get().starts_with(['{', '[']) && it.get() != known.get();
            let Some(stored) = stored.get(column).filter(differs) else { continue };
            let (stored, known): (Value, Value) =
                (serde_json::from_str(stored.get())?, serde_json::from_str(known.get())?);
            let mut whole = known.clone();
            carry_over(&mut whole, &known, &stored);
            if whole != known {
                self.0.entry(place()).or_default().insert(column.to_owned(), Document { stored, known });
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What to store in place of `text`, which `written` remembers.
    pub fn added_to(
        &self,
        text: String,
        place: Place,
        column: &str,
        written: &mut Self,
    ) -> serde_json::Result<String> {
        let Some(before) = self.0.get(&place).and_then(|row| row.get(column)) else { return Ok(text) };
        let known: Value = serde_json::from_str(&text)?;
        let mut stored = known.clone();
        carry_over(&mut stored, &before.known, &before.stored);
        let text = stored.to_string();
        written.0.entry(place).or_default().insert(column.to_owned(), Document { stored, known });
        Ok(text)
    }

    /// For a row that is being deleted.
    pub fn leave_out(&mut self, place: Place) {
        self.0.insert(place, BTreeMap::new());
    }

    /// Once what was `written` has been committed.
    pub fn follow(&mut self, written: Self) {
        for (place, mut row) in written.0 {
            row.retain(|_, document| document.stored != document.known);
            _ = if row.is_empty() { self.0.remove(&place) } else { self.0.insert(place, row) };
        }
    }
}
