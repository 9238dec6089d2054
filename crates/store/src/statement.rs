//! Builds the one SQL statement that commits a batch.
//!
//! Each table that has rows becomes `INSERT … SELECT FROM unnest(…)` in a `WITH` clause, with one
//! array per column. So a batch of any size is one round trip and one prepared statement.

use serde::Serialize;
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgHasArrayType};
use sqlx::{Arguments, Encode, Postgres, Type};

#[derive(Default)]
pub struct Statement {
    clauses: Vec<String>,
    arguments: PgArguments,
    fault: Option<BoxDynError>,
}

pub struct Table<'a, R> {
    statement: &'a mut Statement,
    name: &'static str,
    rows: Vec<R>,
    /// Each column's name, the cast that its array needs, and its parameter.
    columns: Vec<(&'static str, &'static str, String)>,
}

impl Statement {
    pub fn table<R>(&mut self, name: &'static str, rows: impl IntoIterator<Item = R>) -> Table<'_, R> {
        Table { statement: self, name, rows: rows.into_iter().collect(), columns: Vec::new() }
    }

    /// The statement fails as a whole unless `epoch` is still the lease's.
    pub fn fenced(mut self, epoch: i64) -> Result<(String, PgArguments), BoxDynError> {
        let epoch = self.bind(epoch);
        let sql = format!("WITH {}\nSELECT assert_epoch({epoch})", self.clauses.join(",\n"));
        self.fault.map_or(Ok((sql, self.arguments)), Err)
    }

    fn bind<'q>(&mut self, value: impl Encode<'q, Postgres> + Type<Postgres>) -> String {
        self.fault = self.fault.take().or(self.arguments.add(value).err());
        format!("${}", self.arguments.len())
    }
}

impl<R: Copy> Table<'_, R> {
    pub fn column<'q, T>(self, name: &'static str, value: impl Fn(R) -> T) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        let values = self.rows.iter().map(|row| value(*row)).collect();
        self.push(name, "", values)
    }

    /// A value that serialises as null is stored as SQL's NULL.
    pub fn json<T: Serialize>(self, name: &'static str, value: impl Fn(R) -> T) -> Self {
        let texts: Result<Vec<_>, _> =
            self.rows.iter().map(|row| serde_json::to_string(&value(*row))).collect();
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
        let insert = self.insert_sql();
        self.finish("into", insert);
    }

    /// Replaces the rows that agree in the first `key_columns` columns.
    pub fn upsert(self, key_columns: usize) {
        if self.rows.is_empty() {
            return;
        }
        let names = self.names();
        let (key, others) = names.split_at(key_columns);
        let updates: Vec<String> = others.iter().map(|name| format!("{name} = excluded.{name}")).collect();
        let upsert = format!(
            "{} ON CONFLICT ({}) DO UPDATE SET {}",
            self.insert_sql(),
            key.join(", "),
            updates.join(", ")
        );
        self.finish("into", upsert);
    }

    pub fn delete(self) {
        let delete = format!(
            "DELETE FROM {} WHERE ({}) IN (SELECT * FROM {})",
            self.name,
            self.names().join(", "),
            self.source()
        );
        self.finish("out_of", delete);
    }

    fn push<'q, T>(mut self, name: &'static str, cast: &'static str, values: Vec<T>) -> Self
    where
        T: Encode<'q, Postgres> + Type<Postgres> + PgHasArrayType,
    {
        if !values.is_empty() {
            self.columns.push((name, cast, self.statement.bind(values)));
        }
        self
    }

    fn names(&self) -> Vec<&'static str> {
        self.columns.iter().map(|(name, ..)| *name).collect()
    }

    fn source(&self) -> String {
        let parameters: Vec<&str> = self.columns.iter().map(|(.., parameter)| parameter.as_str()).collect();
        format!("unnest({}) AS given ({})", parameters.join(", "), self.names().join(", "))
    }

    fn insert_sql(&self) -> String {
        let values: Vec<String> =
            self.columns.iter().map(|(name, cast, _)| format!("given.{name}{cast}")).collect();
        format!(
            "INSERT INTO {} ({}) SELECT {} FROM {}",
            self.name,
            self.names().join(", "),
            values.join(", "),
            self.source()
        )
    }

    fn finish(self, label: &str, sql: String) {
        if !self.rows.is_empty() {
            self.statement.clauses.push(format!("{label}_{} AS ({sql})", self.name));
        }
    }
}
