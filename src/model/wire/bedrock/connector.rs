//! Sends the SDK's requests through aish's HTTP clients, so proxies and certificates work as elsewhere.

use std::time::Duration;

use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;

pub fn client() -> SharedHttpClient {
    http_client_fn(|settings, _| SharedHttpConnector::new(Connector { patience: settings.read_timeout() }))
}

#[derive(Debug)]
struct Connector {
    /// Set by credential sources that may not exist, such as instance metadata.
    patience: Option<Duration>,
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let patience = self.patience;
        HttpConnectorFuture::new(async move { send(request, patience).await.map_err(ConnectorError::io) })
    }
}

async fn send(request: HttpRequest, patience: Option<Duration>) -> Result<HttpResponse, BoxError> {
    let client = crate::model::http::client(request.uri())?;
    let request = request.try_into_http1x()?.map(|body| body.bytes().unwrap_or_default().to_vec());
    let mut request = reqwest::Request::try_from(request)?;
    *request.timeout_mut() = patience;
    let response = http::Response::<reqwest::Body>::from(client.execute(request).await?);
    Ok(response.map(SdkBody::from_body_1_x).try_into()?)
}
