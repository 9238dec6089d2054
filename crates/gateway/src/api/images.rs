//! Images, which tasks, turns, comments and runs then name by their ids.

use axum::extract::{Request, State};
use axum::response::Response;
use domain::Refusal;
use domain::base::limits::{MAX_IMAGES, MAX_LOOSE_IMAGES};
use domain::base::names::ImageId;
use domain::model::agent::image::Image;
use utoipa_axum::routes;

use super::Routes;
use super::tasks::files::inert;
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::extract::Path;
use crate::http::problem::{Problem, Result};
use crate::http::submit::{Rendered, read_body};
use crate::views::ImageView;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add_image)).routes(routes!(get_image))
}

/// Store a PNG, JPEG, GIF or WebP image. The same bytes get the same id. One that nothing names within a day is removed.
#[utoipa::path(
    post, path = "/v1/images", tag = "tasks", security(("bearer" = ["intake"])),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = CREATED, body = ImageView))
)]
async fn add_image(State(app): State<App>, caller: Caller, request: Request) -> Result<Rendered> {
    let image = Image::read(read_body(request, &app).await?.into())
        .map_err(|fault| Problem::invalid("body", fault))?;
    let images = app.store.images(caller.tenant());
    if images.count_loose().await? >= MAX_LOOSE_IMAGES.into() {
        let problem = format!(
            "{MAX_LOOSE_IMAGES} images are stored that nothing names; use them, or wait a day for them to go"
        );
        return Err(Refusal::WrongState(problem).into());
    }
    images.add(&image).await?;
    let Image { id, media_type, width, height, .. } = image;
    let location = format!("{}/v1/images/{id}", app.public_url);
    Ok(Rendered::ok(ImageView { id, media_type, width, height }).created().at(location))
}

/// Download an image.
#[utoipa::path(
    get, path = "/v1/images/{id}", tag = "tasks", security(("bearer" = ["viewer"])),
    responses((status = OK, content_type = "image/*"))
)]
async fn get_image(State(app): State<App>, caller: Caller, Path(id): Path<ImageId>) -> Result<Response> {
    let image = app.store.images(caller.tenant()).read(&id).await?.ok_or(Refusal::NotFound("image"))?;
    Ok(inert(&image.media_type, image.bytes))
}

/// For the `images` of a request. It keeps them from being removed.
pub async fn check(app: &App, caller: &Caller, ids: &[ImageId]) -> Result<()> {
    if ids.len() > MAX_IMAGES {
        return Err(Problem::invalid("images", format!("may have {MAX_IMAGES} entries")));
    }
    for id in ids {
        if !app.store.images(caller.tenant()).put_to_use(id).await? {
            return Err(Problem::invalid(
                "images",
                format!("no image is {id}; store it with `POST /v1/images`"),
            ));
        }
    }
    Ok(())
}
