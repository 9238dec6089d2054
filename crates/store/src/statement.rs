//! Builds the one SQL statement that commits a batch.
//!
//! Each table that has rows becomes `INSERT … SELECT unnest($1), unnest($2), …` in a `WITH` clause, with
//! one array per column. So a batch of any size is one round trip and one prepared statement.

use serde::Serialize;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgHasArrayType};
use sqlx::{Arguments, Encode, Postgres, Type};

use crate::later_keys::LaterKeys;

pub struct Statement<'k> {
    later_keys: &'k LaterKeys,
    /// What becomes of those.
    written: LaterKeys,
    clauses: Vec<String>,
    arguments: PgArguments,
    fault: Option<BoxDynError>,
}

pub struct Table<'a, 'k, R> {
    statement: &'a mut Statement<'k>,
    /// Of each row, if a later release may have added to it.
    keys: Vec<String>,
    name: &'static str,
    rows: Vec<R>,
    names: Vec<&'static str>,
    /// For each name, the parameter with its array and the cast of an element.
    arrays: Vec<(String, &'static str)>,
}

impl<'k> Statement<'k> {
    pub fn new(later_keys: &'k LaterKeys) -> Self {
        let (written, clauses, arguments, fault) = Default::default();
        Self { later_keys, written, clauses, arguments, fault }
    }

    /// Whether a row's JSON columns may be written without the others. Later keys are remembered row by row.
    pub fn may_write_in_part(&self) -> bool {
        self.later_keys.is_empty()
    }

    pub fn table<R>(&mut self, name: &'static str, rows: impl IntoIterator<Item = R>) -> Table<'_, 'k, R> {
        Table {
            statement: self,
            keys: Vec::new(),
            name,
            rows: rows.into_iter().collect(),
            names: Vec::new(),
            arrays: Vec::new(),
        }
    }

    /// The statement fails as a whole unless `epoch` is still the lease's.
    pub fn fenced(mut self, epoch: i64) -> Result<(String, PgArguments, LaterKeys), BoxDynError> {
        let epoch = self.bind(epoch);
        let sql = format!("WITH {}\nSELECT assert_epoch({epoch})", self.clauses.join(",\n"));
        self.fault.map_or(Ok((sql, self.arguments, self.written)), Err)
    }

    fn bind<'q>(&mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> String {
        self.fault = self.fault.take().or(self.arguments.add(value).err());
        format!("${}", self.arguments.len())
    }
}

impl<R: Copy> Table<'_, '_, R> {
    /// For rows that are rewritten, so that their JSON columns keep the keys of a later release.
    pub fn keyed(mut self, key: impl Fn(R) -> String) -> Self {
        if !self.statement.later_keys.is_empty() {
            self.keys = self.rows.iter().map(|row| key(*row)).collect();
        }
        self
    }

    pub fn column<'q, T>(self, name: &'static str, value: impl Fn(R) -> T) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        let values = self.rows.iter().map(|row| value(*row)).collect();
        self.push(name, "", values)
    }

    /// A value that serialises as null is stored as SQL's NULL.
    pub fn json<T: Serialize>(self, name: &'static str, value: impl Fn(R) -> T) -> Self {
        let Statement { later_keys, written, .. } = &mut *self.statement;
        let text = |(at, row): (usize, &R)| {
            let text = serde_json::to_string(&value(*row))?;
            match self.keys.get(at) {
                Some(key) => later_keys.added_to(text, (self.name, key.clone()), name, written),
                None => Ok(text),
            }
        };
        let texts: Result<Vec<_>, _> = self.rows.iter().enumerate().map(text).collect();
        match texts {
            Ok(texts) => self.push(
                name,
                "::json",
                texts.into_iter().map(|text| (text != "null").then_some(text)).collect(),
            ),
            Err(fault) => {
                self.statement.fault = Some(fault.into());
                self
            }
        }
    }

    pub fn insert(self) {
        self.finish(Self::insert_sql);
    }

    /// Replaces the rows that agree in the first `key_columns` columns.
    pub fn upsert(self, key_columns: usize) {
        self.finish(|table| {
            let (key, others) = table.names.split_at(key_columns);
            let updates: Vec<String> =
                others.iter().map(|name| [name, " = excluded.", name].concat()).collect();
            let (insert, key, updates) = (table.insert_sql(), key.join(", "), updates.join(", "));
            format!("{insert} ON CONFLICT ({key}) DO UPDATE SET {updates}")
        });
    }

    /// Sets the other columns of the rows whose key is in the first. A join could be planned as a scan of the table.
    pub fn update(self) {
        self.finish(|Self { name, names, arrays, .. }| {
            let (key, keys, others) = (names[0], &arrays[0].0, names[1..].join(", "));
            let values = Vec::from_iter(arrays[1..].iter().map(|(array, cast)| format!("{array}[place]{cast}")));
            format!(
                "UPDATE {name} SET ({others}) = (SELECT {} FROM (SELECT array_position({keys}, {key}) AS place OFFSET 0) it)
                 WHERE {key} = ANY({keys})",
                values.join(", ")
            )
        });
    }

    pub fn delete(self) {
        self.keys.iter().for_each(|key| self.statement.written.leave_out((self.name, key.clone())));
        self.finish(|table| {
            format!(
                "DELETE FROM {} WHERE ({}) IN ({})",
                table.name,
                table.names.join(", "),
                table.select_sql()
            )
        });
    }

    fn push<'q, T>(mut self, name: &'static str, cast: &'static str, values: Vec<T>) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        if !values.is_empty() {
            self.names.push(name);
            self.arrays.push((self.statement.bind(values), cast));
        }
        self
    }

    /// In `FROM`, Postgres would first copy each array into a store of its own.
    fn select_sql(&self) -> String {
        let values = self.arrays.iter().map(|(array, cast)| ["unnest(", array, ")", cast].concat());
        format!("SELECT {}", Vec::from_iter(values).join(", "))
    }

    fn insert_sql(&self) -> String {
        format!("INSERT INTO {} ({}) {}", self.name, self.names.join(", "), self.select_sql())
    }

    fn finish(self, sql: impl FnOnce(&Self) -> String) {
        if !self.rows.is_empty() {
            let clause = format!("write_{} AS ({})", self.statement.clauses.len(), sql(&self));
            self.statement.clauses.push(clause);
        }
    }
}
